// The webcam, or the app's own feed. Either runs only while it can be seen.
const STALLED_MS = 1200;
const CAMERA_FAULTS = {
  NotAllowedError: "The browser may not use the camera. Allow it beside the address bar, and try again.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera cannot be opened. Another program may be using it.",
};

const live = new (class extends Panel {
  #isSourcePaused = false;
  #isSource = false;
  #seenAt = 0;

  stop(message = "") {
    this.abort();
    this.refuse("");
    this.#isSourcePaused = false;
    if (this.state !== "failed") this.enter("idle", message);
  }

  // The feed comes back by itself. A camera is opened only when someone asks.
  followSight() {
    const isSeen = this.isInView && !document.hidden;
    if (isSeen && this.#isSourcePaused) return this.source();
    if (isSeen || !["uploading", "playing", "stalled"].includes(this.state)) return;
    this.stop(this.#isSource ? "Paused while out of view." : "The webcam was turned off while it was out of view.");
    this.#isSourcePaused = this.#isSource;
  }

  // Runs `action`, and calls `whenStalled` for as long as no picture comes.
  #watch(isSource, whenStalled, action) {
    this.#isSource = isSource;
    this.#isSourcePaused = false;
    this.#seenAt = performance.now();
    this.refuse("");
    return this.run((signal) => {
      const isStalled = () => !signal.aborted && performance.now() - this.#seenAt > STALLED_MS;
      const timer = setInterval(() => isStalled() && whenStalled(this.state !== "uploading"), 200);
      return action(signal).finally(() => clearInterval(timer));
    });
  }

  showMoving(...values) {
    this.#seenAt = performance.now();
    return super.showMoving(...values);
  }

  source() {
    let trouble = "";
    const whenStalled = (hasPlayed) => {
      const text = hasPlayed ? "The feed has stopped." : "No picture yet.";
      this.enter(hasPlayed ? "stalled" : "uploading", `${text} Waiting for it… ${trouble}`);
    };
    return this.#watch(true, whenStalled, async (signal) => {
      this.enter("uploading", "Connecting…");
      const join = () => this.keepAsking("source", {}, signal, { method: "POST" });
      const leave = () => ask("source/stop", {}, { method: "POST" }).catch(() => {});
      await this.leaving;
      signal.addEventListener("abort", () => (this.leaving = leave()));
      await join();
      for (let after = 0; ; ) {
        const answer = await this.keepAsking("source/frame", { after, legend: false }, signal);
        trouble = answer.status.trouble ?? "";
        if (answer.code === 205) return this.enter("idle", "The feed has ended.");
        if (answer.status.must_rejoin) { // the app let it go while this page was out of reach
          await join();
          after = 0;
        } else if (answer.code === 200) {
          after = answer.status.count;
          await this.showMoving(answer, signal);
        }
      }
    });
  }

  webcam() {
    const whenStalled = (hasPlayed) =>
      hasPlayed && this.enter("stalled", "This picture is not live. Waiting for the app…");
    return this.#watch(false, whenStalled, async (signal) => {
      if (!navigator.mediaDevices) throw new Error("Browsers share a camera only with localhost or HTTPS.");
      this.enter("uploading", "Opening the camera…");
      const stream = await navigator.mediaDevices
        .getUserMedia({ video: { width: 854, height: 480 } })
        .catch((error) => Promise.reject(new Error(CAMERA_FAULTS[error.name] ?? error.message)));
      const release = () => stream.getTracks().forEach((track) => track.stop());
      signal.addEventListener("abort", release);
      try {
        signal.throwIfAborted();
        const camera = make("video", { srcObject: stream, muted: true, playsInline: true });
        await camera.play();
        const grab = make("canvas", {});
        while (stream.active) {
          const capturedAt = performance.now();
          Object.assign(grab, { width: camera.videoWidth, height: camera.videoHeight });
          grab.getContext("2d").drawImage(camera, 0, 0);
          // toBlob waits for the browser to be idle, which it never is here.
          const body = await (await fetch(grab.toDataURL("image/jpeg", 0.9))).blob();
          const answer = await this.keepAsking("camera", { legend: false }, signal, { method: "POST", body });
          await this.showMoving(answer, signal, capturedAt);
          await pause(capturedAt + 33 - performance.now());
        }
        throw new Error("The camera has stopped. It may have been unplugged.");
      } finally {
        release();
      }
    });
  }
})("live");
