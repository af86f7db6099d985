// Trying a photo or the webcam, with boxes, names and the reason for each refusal.

import { api, button, dropCard, fileButton, fill, h, picture, snapshot, webcam } from "./common.js";

const NO_FACE = 28;
const PAUSE_MS = 300;
const REASONS = {
  unlike: "unlike anybody enrolled",
  ambiguous: "too close between two people",
  empty: "nobody is enrolled",
  "not live": "it seems to be a print or a screen",
};

export function tryView() {
  const live = h("input", { type: "checkbox" });
  const stage = h("div", { class: "stage" });
  const verdicts = h("ol");

  async function recognise(photo, shown, width, height) {
    const { result } = await api("POST", "recognition/recognize", { live: live.checked }, photo)
      .catch((error) => (error.code === NO_FACE ? { result: [] } : Promise.reject(error)));
    if (!shown.isConnected) return;
    stage.querySelectorAll(".box").forEach((box) => box.remove());
    stage.append(...(width ? result.map((face, n) => box(face, n + 1, width, height)) : []));
    fill(verdicts, result.length ? result.map(verdict) : ["No face was found."]);
  }

  async function tryFile([file]) {
    const image = picture(file, "The photo that was tried");
    fill(stage, [image]);
    await image.decode().catch(() => {}); // The server reads formats that a browser cannot.
    await recognise(file, image, image.naturalWidth, image.naturalHeight);
  }

  async function toggleWebcam() {
    if (stage.querySelector("video")) return fill(stage, []), fill(verdicts, []);
    const video = await webcam();
    fill(stage, [video]);
    while (video.isConnected) {
      await recognise(await snapshot(video), video, video.videoWidth, video.videoHeight);
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
  }

  return dropCard(tryFile,
    h("div", { class: "row" },
      fileButton("Choose a photo", tryFile, false),
      button("Webcam on or off", toggleWebcam),
      h("label", {}, live, "Only live faces")),
    h("p", { class: "faint" }, "Or drop a photo here. It is not kept."),
    stage, verdicts);
}

function box({ box: at, name }, number, width, height) {
  const element = h("div", { class: name ? "box known" : "box" }, h("span", {}, `${number}. ${name ?? "?"}`));
  const percent = (part, whole) => `${(100 * part) / whole}%`;
  Object.assign(element.style, {
    left: percent(at.x_min, width),
    top: percent(at.y_min, height),
    width: percent(at.x_max - at.x_min, width),
    height: percent(at.y_max - at.y_min, height),
  });
  return element;
}

function verdict({ name, reason, score }) {
  const text = name ?? `No name: ${REASONS[reason] ?? reason}`;
  return h("li", {}, h("bdi", {}, text), h("span", { class: "faint" }, ` · score ${score.toFixed(2)}`));
}
