// The webcam, or the app's own feed. Either runs only while it can be seen.
const STALLED_MS = 1200;
const CAMERA_FAULTS = {
  NotAllowedError: "The browser may not use the camera. Allow it beside the address bar, and try again.",
  NotFoundError: "No camera was found.",
  NotReadableError: "The camera cannot be opened. Another program may be using it.",
};

const live = new (class extends Panel {
  stop() {
    this.abort();
    this.refuse("");
    if (this.state !== "failed") this.enter("idle");
  }

  source() {
    return this.run(async (signal) => {
      this.enter("uploading", "Connecting…");
      const leave = () => ask("stop", { of: "source" }, { method: "POST" }).catch(() => {});
      await this.leaving;
      signal.addEventListener("abort", () => (this.leaving = leave()));
      await ask("source", {}, { method: "POST", signal });
      let seenAt = performance.now(), trouble = "", after = 0;
      const watch = setInterval(() => {
        if (signal.aborted || performance.now() - seenAt < STALLED_MS) return;
        const text = after ? "The feed has stopped." : "No picture yet.";
        this.enter(after ? "stalled" : "uploading", `${text} Waiting for it… ${trouble}`);
      }, 200);
      try {
        for (;;) {
          const answer = await this.keepAsking("frame", { of: "source", after, legend: false }, signal);
          trouble = answer.status?.trouble ?? "";
          if (answer.code === 205 && performance.now() - seenAt < 2 * STALLED_MS) {
            return this.enter("idle", "The feed has ended.");
          } else if (answer.code === 205) { // the app let it go while this page was out of reach
            await ask("source", {}, { method: "POST", signal });
            after = 0;
          } else if (answer.code === 200) {
            [seenAt, after] = [performance.now(), answer.status.count];
            await this.showMoving(answer, signal);
          }
        }
      } finally {
        clearInterval(watch);
      }
    });
  }

  webcam() {
    return this.run(async (signal) => {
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
