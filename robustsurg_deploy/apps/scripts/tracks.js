// Rename, merge or drop a track of the recording under review.
const spoken = (name) => name.replaceAll("_", " ");

// Where a click fell in a canvas's picture, as shares of its sides.
function clickedPlace({ target: canvas, offsetX, offsetY }) {
  const scale = Math.min(canvas.clientWidth / canvas.width, canvas.clientHeight / canvas.height);
  return {
    x: 0.5 + (offsetX - canvas.clientWidth / 2) / (scale * canvas.width),
    y: 0.5 + (offsetY - canvas.clientHeight / 2) / (scale * canvas.height),
  };
}

// `tracks` holds each one's name by its number. The dialog stays for as long as `apply` fails.
function askForCorrection(track, tracks, apply) {
  const title = (number) => `${spoken(tracks[number])} ${number}`;
  const kinds = visit.classes.filter(([, , role]) => role === "instrument").map(([name]) => name);
  const names = [...new Set([...kinds, ...Object.values(tracks).map(spoken)])];
  const known = make("datalist", { id: "rs-kinds" }, ...names.map((value) => make("option", { value })));
  const name = make("input", { required: true, maxLength: 40, ariaLabel: "New name", placeholder: "New name" });
  name.setAttribute("list", known.id);
  const others = Object.keys(tracks).filter((number) => number !== String(track));
  const whole = make("select", { ariaLabel: "Part of" }, ...others.map((number) => new Option(title(number), number)));
  const progress = make("p", { role: "status" }), choices = make("fieldset", {});

  const choice = (action, text, field) => {
    const onsubmit = async (event) => {
      event.preventDefault();
      choices.disabled = true;
      progress.textContent = "Measuring again…";
      try {
        await apply({ track, action, to: field?.value ?? "" });
        dialog.close();
      } catch (error) {
        progress.textContent = error.message;
      }
      choices.disabled = false;
    };
    return make("form", { onsubmit }, field ?? "", make("button", {}, text));
  };
  choices.append(
    choice("rename", "Rename", name),
    others.length ? choice("merge", "Merge into it", whole) : "",
    choice("drop", "Drop the track"),
    make("form", { method: "dialog" }, make("button", {}, "Cancel")),
  );
  const dialog = showDialog(`Correct ${title(track)}`, choices, progress, known);
  dialog.oncancel = (event) => choices.disabled && event.preventDefault();
}

// The report's table of tracks, which is plain text there, gets a button for each.
function addTrackButtons(charts, onChoose) {
  for (const start of charts.querySelectorAll(".rs-table [data-track]")) {
    const heading = start.closest("tr").firstChild, text = heading.textContent;
    const onclick = () => onChoose(start.dataset.track);
    heading.replaceChildren(make("button", { type: "button", ariaLabel: `Correct ${text}`, onclick }, text));
  }
}
