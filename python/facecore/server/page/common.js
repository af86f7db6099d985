// What the views share. Users' text only ever becomes text nodes and attributes.

/** An element. Attributes named on… are listeners, whose errors are shown. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), reporting(value));
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

export function form(submit, ...children) {
  const onsubmit = (event) => (event.preventDefault(), submit());
  return h("form", { class: "row", onsubmit }, ...children);
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

let fading;
export function say(text, isError = false) {
  const status = document.getElementById("status");
  status.textContent = text;
  status.classList.toggle("error", isError);
  clearTimeout(fading);
  fading = setTimeout(() => (status.textContent = ""), 4000 + 50 * text.length);
}

export function reporting(work) {
  return async (...given) => {
    try {
      await work(...given);
    } catch (error) {
      say(error.message, true);
    }
  };
}

/** JSON or a picture from the API. A Blob is sent as a photo, and anything else as JSON. */
export async function api(method, path, query = {}, content = undefined) {
  const headers = { "x-api-key": sessionStorage.getItem("key") ?? "" };
  let body;
  if (content instanceof Blob) {
    (body = new FormData()).append("file", content);
  } else if (content !== undefined) {
    headers["content-type"] = "application/json";
    body = JSON.stringify(content);
  }
  const url = `api/v1/${path}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { method, headers, body });
  if (response.headers.get("content-type")?.startsWith("image/")) return response.blob();
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.message), { code: answer.code });
  return answer;
}

export function picture(blob, alt) {
  const src = URL.createObjectURL(blob);
  return h("img", { src, alt, onload: () => URL.revokeObjectURL(src) });
}

/** Buttons that turn pages, if there is more than one. */
export function pager(page, pages, show) {
  if (pages < 2) return null;
  return h("div", { class: "row" },
    button("Previous", () => show(page - 1), { disabled: page === 0 }),
    `Page ${page + 1} of ${pages}`,
    button("Next", () => show(page + 1), { disabled: page + 1 >= pages }));
}

/** Fill an element. If that takes the focus away, the first that `selector` finds gets it. */
export function fill(element, children, selector = "input, button:enabled") {
  const hadFocus = element.contains(document.activeElement);
  element.replaceChildren(...children.flat().filter(Boolean));
  if (hadFocus) element.querySelector(selector)?.focus();
}

export function fileButton(label, take, multiple) {
  const onchange = () => take([...input.files]).finally(() => (input.value = ""));
  const input = h("input", { type: "file", accept: "image/*", hidden: true, multiple, onchange });
  return [button(label, () => input.click(), { class: "main" }), input];
}

/** A card on which files can be dropped. */
export function dropCard(take, ...children) {
  const over = (isOver) => (event) => {
    event.preventDefault();
    card.classList.toggle("dropping", isOver);
  };
  const ondrop = (event) => (over(false)(event), take([...event.dataTransfer.files]));
  const listeners = { ondragover: over(true), ondragleave: over(false), ondrop };
  const card = h("section", { class: "card", ...listeners }, ...children);
  return card;
}

export function modal(...children) {
  const dialog = h("dialog", { onclose: () => dialog.remove() }, ...children,
    h("div", { class: "row" }, button("Close", () => dialog.close())));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** The webcam in a video element. It goes off once that has left the page. */
export async function webcam() {
  if (!navigator.mediaDevices) throw new Error("A browser allows the webcam only over HTTPS.");
  const video = h("video", { playsinline: true });
  const stream = (video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true }));
  await video.play();
  const watching = setInterval(() => {
    if (video.isConnected) return;
    stream.getTracks().forEach((track) => track.stop());
    clearInterval(watching);
  }, 300);
  return video;
}

export function snapshot(video) {
  const canvas = h("canvas", { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
}
