// One image, with a before and after slider.
const image = new (class extends Panel {
  open(file) {
    return this.run(async (signal) => {
      this.checkSize(file);
      this.enter("uploading", `Working on ${file.name}…`);
      await ask("image", { name: file.name }, { method: "POST", body: file, signal });
      await this.#show(file.name, signal);
    });
  }

  restore() {
    return this.run(async (signal) => {
      const { image: name } = await (await this.keepAsking("outcome", {}, signal)).json();
      if (name) await this.#show(name, signal);
    });
  }

  restyle() {
    if (this.state === "finished") this.run((signal) => this.#paint(signal));
  }

  clear() {
    return this.run(async (signal) => {
      await ask("clear", { of: "image" }, { method: "POST", signal });
      this.enter("idle");
    });
  }

  async #show(name, signal) {
    await this.draw(this.find("canvas"), await this.keepAsking("image/original.jpg", {}, signal), signal);
    this.name = name;
    await this.#paint(signal);
  }

  async #paint(signal) {
    const { classes } = visit.style, answer = await this.keepAsking("image", {}, signal);
    await this.draw(this.find("canvas + canvas"), answer, signal);
    this.enter("finished");
    this.showMeters(answer.status, 0, answer.status.latency_ms);
    const rows = classes.map((id) => {
      const [title, colour] = visit.classes[id];
      const percent = `${(100 * answer.status.shares[id]).toFixed(1)}%`;
      const bar = make("i", { style: `width:${percent};background:rgb(${colour})` });
      return make("li", {}, make("span", {}, title), make("span", {}, bar), make("span", {}, percent));
    });
    const links = Object.entries({ "overlay.png": "Overlay", "mask.png": "Mask" }).map(([file, title]) =>
      make("a", { href: address(`image/${file}`), download: file }, title),
    );
    this.find(".rs-results").replaceChildren(
      make("p", { className: "rs-name" }, this.name),
      make("div", { className: "rs-downloads" }, "Download:", ...links),
      make("ul", { className: "rs-areas" }, ...rows),
    );
  }
})("image");
