// One image, with a before and after slider.
const image = new (class extends Panel {
  #still = {}; // its name and tag, while the app holds one for this visit

  open(file) {
    this.refuse("");
    const begin = async (signal) => {
      await this.upload("image", file, signal);
      await this.#show(signal);
    };
    return this.run(begin, (message) => (this.refuse(message), this.restore()));
  }

  restore = () => this.run((signal) => this.#show(signal));

  restyle() {
    if (this.state === "finished") this.run((signal) => this.#paint(signal));
  }

  async clear() {
    const { name } = this.#still;
    if (name && !(await agrees(`Delete the results of ${name}?`, "Delete them", "Keep them"))) return;
    this.refuse("");
    return this.run(async (signal) => {
      await this.#ask("clear", signal, { method: "POST" });
      await this.#show(signal);
    });
  }

  #ask = (route, signal, options) => this.keepAsking(`image/${route}`, { tag: this.#still.tag }, signal, options);

  // Whatever the server has for this visit.
  async #show(signal) {
    this.#still = await (await this.#ask("outcome", signal)).json();
    if (!this.#still.tag) return this.enter("idle");
    await this.draw(this.find("canvas"), await this.#ask("original", signal), signal);
    await this.#paint(signal);
  }

  async #paint(signal) {
    const { classes } = visit.style, answer = await this.#ask("painted", signal);
    await this.draw(this.find("canvas + canvas"), answer, signal);
    this.enter("finished", answer.status.note); // the slider may hide the one in the picture
    this.showFamiliar(answer.status);
    if (this.isInView) showMeters(0, answer.status.latency_ms);
    const row = ([title, colour], share) => {
      const percent = `${(100 * share).toFixed(1)}%`;
      const bar = make("i", { style: `width:${percent};background:rgb(${colour})` });
      return make("li", {}, make("span", {}, title), make("span", {}, bar), make("span", {}, percent));
    };
    const rows = classes.map((id) => row(visit.classes[id], answer.status.shares[id]));
    rows.push(row(["unnamed tissue", [148, 163, 184]], answer.status.unnamed));
    const links = Object.entries({ "overlay.png": "Overlay", "mask.png": "Mask" }).map(([file, title]) =>
      make("a", { href: address(`image/files/${file}`, { tag: this.#still.tag }), download: "" }, title),
    );
    this.find(".rs-name").textContent = this.#still.name;
    this.find(".rs-results").replaceChildren(
      make("div", { className: "rs-downloads" }, "Download:", ...links),
      make("ul", { className: "rs-areas" }, ...rows),
    );
  }
})("image");
