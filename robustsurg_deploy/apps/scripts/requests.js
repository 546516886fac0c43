// Requests to the app, for this tab's visit.
const ROOT = location.pathname.replace(/\/$/, "");
const ENDED = "This page's results are gone, since it was out of reach for long or the app was restarted.";
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const visit = { base: null, classes: [], style: {} };
const ready = new Promise((resolve) => (visit.markReady = resolve));
const address = (route, query = {}) =>
  `${visit.base}/${route}?${new URLSearchParams({ ...visit.style, ...query })}`;

class Unreachable extends Error {
  message = "The app cannot be reached.";
}

// Resolves to the status code, the X-Status header and the body, once all have arrived.
// It is no fetch, since that cannot tell how far an upload is.
async function send(url, { method = "GET", body, signal, onProgress }) {
  signal?.throwIfAborted();
  const request = Object.assign(new XMLHttpRequest(), { responseType: "blob" });
  const abort = () => request.abort();
  signal?.addEventListener("abort", abort);
  if (onProgress) request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  await new Promise((onloadend) => {
    Object.assign(request, { onloadend }).open(method, url);
    request.send(body);
  });
  signal?.removeEventListener("abort", abort);
  signal?.throwIfAborted();
  const code = request.status;
  const json = async () => {
    const text = await request.response.text();
    signal?.throwIfAborted(); // or the answer would overwrite what has begun meanwhile
    return JSON.parse(text);
  };
  if (code === 401 || code === 410) tab.startAfresh(ENDED);
  if ([0, 502, 503, 504].includes(code)) throw new Unreachable(); // the last three are a proxy's
  if (code >= 400) {
    const { detail } = await json().catch(() => ({}));
    throw new Error(typeof detail === "string" ? detail : `The app failed (${code}).`);
  }
  return { code, status: JSON.parse(request.getResponseHeader("X-Status")), body: request.response, json };
}

async function ask(route, query, options = {}) {
  await ready;
  return send(address(route, query), options);
}

async function beginVisit() {
  const body = new Blob([JSON.stringify({ earlier: tab.memory.token })], { type: "application/json" });
  const { token, page, classes } = await (await send(`${ROOT}/visit`, { method: "POST", body })).json();
  const hasEnded = tab.memory.token && tab.memory.token !== token;
  if (hasEnded) return tab.startAfresh(ENDED); // its settings may be for another model
  tab.remember({ token });
  Object.assign(visit, { base: `${ROOT}/visit/${token}/${page}`, classes });
  visit.markReady();
}
