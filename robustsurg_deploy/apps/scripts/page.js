// Join the panels to the page's events and to Gradio's controls.
const panels = { video, live, image };

function openFile(file) {
  if (file && image.isInView) image.open(file);
  if (file && video.isInView) video.play(file);
}

async function signOut() {
  const question = "Sign out? That deletes the results in all your tabs.";
  if (!(await agrees(question, "Sign out", "Stay signed in"))) return;
  await tab.signOut().catch(() => alert("The app cannot be reached, so you are still signed in."));
}

document.addEventListener("change", (event) => {
  if (event.target.type !== "file") return;
  openFile(event.target.files[0]);
  event.target.value = "";
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  openFile(event.dataTransfer.files[0]);
});
document.addEventListener("input", ({ target }) => {
  target.closest(".rs-compare")?.style.setProperty("--split", `${target.value}%`);
  if (target.closest(".rs-transport")) video.goTo({ position: Number(target.value) });
});
document.addEventListener("click", (event) => {
  const act = event.target.closest(".rs-transport button")?.dataset.act, time = clickedTime(event);
  if (act) video[act]();
  if (event.target.matches("#rs-video canvas")) video.correctAt(clickedPlace(event));
  if (event.target.id === "rs-sign-out") signOut();
  if (time === null) return;
  video.goTo({ time });
  video.find(".rs-view").scrollIntoView({ block: "nearest", behavior: "smooth" });
});

// Gradio makes a tab's content only when it is first opened.
let hasRestoredImage = false;
function followTabs() {
  live.followSight();
  if (image.state === "idle" && !hasRestoredImage) image.restore();
  hasRestoredImage = Boolean(image.state);
  const opened = document.querySelector("[role=tab][aria-selected=true]")?.textContent;
  if (opened === tab.memory.opened) return;
  tab.remember({ opened });
  showMeters();
}

function restyle(...settings) {
  const [usual, rare, typed, outlines, labels, trails, real_speed] = settings;
  // The box holds whatever is being typed; until that is a number, the last one stands.
  const opacity = Number.isFinite(typed) ? Math.min(1, Math.max(0, typed)) : (visit.style.opacity ?? 0.35);
  const classes = [...usual, ...(rare ?? [])].sort((a, b) => a - b);
  visit.style = { classes, opacity, outlines, labels, trails, real_speed };
  tab.remember({ settings: settings.with(2, opacity) });
  for (const panel of Object.values(panels)) {
    panel.showLegend();
    panel.restyle?.();
  }
}

async function openVisit() {
  while (!video.state) await pause(50);
  const { notice, opened } = tab.memory;
  tab.remember({ notice: "" });
  await beginVisit();
  const swatches = visit.classes.map(
    ([, colour], id) => `.rs-classes label:has([name="${id}"]) { --swatch: rgb(${colour}) }`,
  );
  document.head.append(make("style", {}, swatches.join("\n")));
  [...document.querySelectorAll("[role=tab]")].find((each) => each.textContent === opened)?.click();
  const reportIn = () => ask("alive", {}, { method: "POST" }).catch(() => {});
  setInterval(reportIn, 10000);
  setInterval(followTabs, 200);
  document.addEventListener("visibilitychange", () => (followTabs(), document.hidden || reportIn()));
  if (notice) video.refuse(notice);
  if (video.state === "idle") video.restore();
}

const remembered = tab.memory.settings;
window.robustsurg = {
  ...panels,
  restyle,
  choose: (name) => panels[name].find("input[type=file]").click(),
  // Gives the values for Gradio's controls.
  begin(defaults) {
    const settings = remembered ?? defaults;
    restyle(...settings);
    openVisit().catch((error) => video.refuse(`${error.message} Reload the page.`));
    return settings;
  },
};
