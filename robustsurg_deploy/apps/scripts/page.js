// Join the panels to the page's events and to Gradio's controls.
const panels = { video, live, image };

function openFile({ target }, file) {
  if (file && target.closest("#rs-image")) image.open(file);
  if (file && target.closest("#rs-video")) video.play("recording", file);
}

document.addEventListener("change", (event) => {
  if (event.target.type !== "file") return;
  openFile(event, event.target.files[0]);
  event.target.value = "";
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  openFile(event, event.dataTransfer.files[0]);
});
document.addEventListener("input", ({ target }) => {
  target.closest(".rs-compare")?.style.setProperty("--split", `${target.value}%`);
  if (target.closest(".rs-transport")) video.goTo({ position: Number(target.value) });
});
document.addEventListener("click", (event) => {
  const act = event.target.closest(".rs-transport button")?.dataset.act, time = clickedTime(event);
  if (act) video[act]();
  if (time === null) return;
  video.goTo({ time });
  video.find(".rs-stage").scrollIntoView({ block: "nearest", behavior: "smooth" });
});

// Gradio makes a tab's content only when it is first opened.
let hasRestoredImage = false;
function followTabs() {
  const isLive = ["uploading", "playing", "stalled"].includes(live.state);
  if (isLive && (document.hidden || !live.find().offsetParent)) live.stop();
  if (image.state === "idle" && !hasRestoredImage) image.restore();
  hasRestoredImage = Boolean(image.state);
}

window.robustsurg = {
  ...panels,
  choose: (name) => panels[name].find("input[type=file]").click(),
  restyle(usual, rare, typed, outlines, labels, trails, real_speed) {
    // The box holds whatever is being typed; until that is a number, the last one stands.
    const opacity = Number.isFinite(typed) ? Math.min(1, Math.max(0, typed)) : (visit.style.opacity ?? 0.35);
    const classes = [...usual, ...(rare ?? [])].sort((a, b) => a - b);
    visit.style = { classes, opacity, outlines, labels, trails, real_speed };
    for (const panel of Object.values(panels)) {
      panel.showLegend();
      panel.restyle?.();
    }
  },
  async begin({ token, classes }) {
    const baseOf = (each) => `${location.pathname.replace(/\/$/, "")}/visit/${each}`;
    const earlier = sessionStorage.getItem("robustsurg");
    const isAlive = earlier && (await fetch(`${baseOf(earlier)}/alive`, { method: "POST" })).ok;
    if (isAlive) navigator.sendBeacon(`${baseOf(token)}/end`);
    else sessionStorage.setItem("robustsurg", token);
    Object.assign(visit, { base: baseOf(isAlive ? earlier : token), classes });
    const swatches = classes.map(
      ([, colour], id) => `.rs-classes label:has([name="${id}"]) { --swatch: rgb(${colour}) }`,
    );
    document.head.append(make("style", {}, swatches.join("\n")));
    setInterval(() => navigator.sendBeacon(`${visit.base}/alive`), 30000);
    setInterval(followTabs, 200);
    visit.markReady();
    while (!video.state) await pause(50);
    if (video.state === "idle") video.restore();
  },
};
