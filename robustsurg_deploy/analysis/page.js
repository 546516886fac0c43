const video = document.querySelector("video"), chooser = document.querySelector("input");
const refusal = document.querySelector("[role=alert]"), start = Number(video.dataset.begins);

// A page on disk may not read a video's bytes, so hidden scripts beside it give its name and say whose it is.
const valueIn = (src, name) =>
  new Promise((resolve) => {
    window[name] = null;
    const done = () => resolve(window[name]);
    document.head.append(Object.assign(document.createElement("script"), { src, onload: done, onerror: done }));
  });

// Whether it opens, and is as long as the recording.
const opens = (src) =>
  new Promise((resolve) => {
    video.hidden = true;
    video.onerror = () => resolve(false);
    video.onloadedmetadata = () => resolve(Math.abs(video.duration - video.dataset.seconds) < 0.1);
    video.src = src;
  });

function settle(isOurs, otherwise) {
  video.hidden = !isOurs;
  chooser.parentNode.hidden = isOurs;
  refusal.textContent = otherwise;
  refusal.hidden = isOurs || !otherwise;
  if (!isOurs) video.removeAttribute("src"), video.load();
}

async function findVideo() {
  let complaint = "";
  for (const folder of JSON.parse(video.dataset.folders)) {
    const name = await valueIn(`${folder}/.${video.dataset.mark}.overlay.js`, "overlayName");
    const mark = name && (await valueIn(`${folder}/.${name}.mark.js`, "overlayMark"));
    if (mark === video.dataset.mark && (await opens(`${folder}/${name}`))) return settle(true, "");
    if (mark && mark !== video.dataset.mark) complaint = "The overlay video near this page is another recording's, so it is not shown.";
  }
  settle(false, complaint);
}

findVideo();
chooser.onchange = async () => {
  const [file] = chooser.files, [tag] = file.name.match(/^rec-[0-9a-f]{10}/) ?? []; // as the app names its downloads
  if (tag && tag !== video.dataset.tag) return settle(false, "That video is another recording's.");
  settle(await opens(URL.createObjectURL(file)), "That is not a video of this recording's length.");
};
video.ontimeupdate = () => {
  markTime(start + video.currentTime);
  document.querySelector("output").textContent = `${(start + video.currentTime).toFixed(2)} s`;
};

// By the recording's mean frame. It lands just inside one, since a frame's edge may round either way.
function step(frames) {
  const period = video.dataset.seconds / video.dataset.frames;
  const position = Math.floor(video.currentTime / period) + frames;
  video.pause();
  video.currentTime = (Math.min(Math.max(position, 0), video.dataset.frames - 1) + 0.1) * period;
}

onclick = (event) => {
  if (event.target.dataset.step) step(Number(event.target.dataset.step));
  const time = clickedTime(event);
  if (time !== null) video.currentTime = time - start + 0.001;
};
