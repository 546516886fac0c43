// The time in the recording that a click on a chart, an entry or a key frame asks for, or null.
function clickedTime({ target, clientX }) {
  const moment = target.closest("[data-time]");
  if (moment) return Number(moment.dataset.time);
  const lane = target.closest("[data-start]");
  if (!lane) return null;
  const { left, width } = lane.getBoundingClientRect();
  return Number(lane.dataset.start) + ((clientX - left) / width) * (lane.dataset.end - lane.dataset.start);
}

function markTime(time) {
  const lane = document.querySelector("[data-start]");
  const share = lane && (time - lane.dataset.start) / (lane.dataset.end - lane.dataset.start);
  lane?.closest(".rs-timeline").style.setProperty("--now", share);
}
