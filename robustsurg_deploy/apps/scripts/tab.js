// What a tab remembers across a reload. A duplicated tab is given a copy of that while the
// original is still open, which is how it knows to begin a visit of its own.
const tab = new (class {
  memory = JSON.parse(sessionStorage.getItem("robustsurg")) ?? {};
  #others = new BroadcastChannel("robustsurg");

  constructor() {
    if (this.memory.isOpen && !document.wasDiscarded) this.memory = {};
    this.remember({ isOpen: true });
    addEventListener("pagehide", () => this.#close());
    addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
    this.#others.onmessage = () => this.startAfresh();
  }

  remember(values) {
    if (this.isLeaving) return;
    sessionStorage.setItem("robustsurg", JSON.stringify(Object.assign(this.memory, values)));
  }

  // The browser may keep the page for its Back button, so nothing stays in view.
  #close() {
    document.body.style.display = "none";
    this.remember({ isOpen: false });
  }

  startAfresh(notice) {
    if (this.isLeaving) return;
    this.memory = { notice };
    this.#close();
    this.isLeaving = true;
    location.reload();
  }

  async signOut() {
    const { ok } = await fetch(`${ROOT}/sign-out`, { method: "POST" });
    if (!ok) throw new Error();
    this.#others.postMessage("signed out");
    this.startAfresh();
  }
})();
