// The gallery's people: enrolling, renaming, erasing and checking.

import {
  api, button, count, dropCard, fileButton, fill, form, h, modal, pager, picture, say, snapshot, webcam,
} from "./common.js";

const PEOPLE_PER_PAGE = 20;
const PHOTOS_PER_PAGE = 12;
const SUBJECTS = "recognition/subjects";
const FACES = "recognition/faces";

export async function peopleView() {
  const list = h("div");
  const findings = h("div");
  const name = h("input", { "aria-label": "Name", placeholder: "Name", autocomplete: "off" });
  const search = h("input", { type: "search", "aria-label": "Search", placeholder: "Search" });
  let everybody = [];
  let page = 0;
  let turn = 0;

  async function show(wanted = page) {
    const mine = ++turn;
    everybody = (await api("GET", SUBJECTS)).subjects;
    const text = search.value.toLowerCase();
    const found = everybody.filter((each) => each.toLowerCase().includes(text));
    const pages = Math.ceil(found.length / PEOPLE_PER_PAGE);
    page = Math.max(Math.min(wanted, pages - 1), 0);
    const shown = found.slice(page * PEOPLE_PER_PAGE, (page + 1) * PEOPLE_PER_PAGE);
    const cards = await Promise.all(shown.map(personCard));
    const nobody = !found.length && h("p", { class: "faint" }, "Nobody is here.");
    if (mine === turn) fill(list, [cards, nobody, pager(page, pages, show)]);
  }

  async function enrol(subject, photos) {
    if (!subject) throw new Error("Give a name first.");
    const notes = [];
    let added = 0;
    for (const photo of photos) {
      const label = photo.name ?? "The webcam's photo";
      try {
        const { warnings } = await api("POST", FACES, { subject }, photo);
        notes.push(...warnings.map((warning) => warning.replace("the picture", () => label)));
        added += 1;
      } catch (error) {
        notes.push(`${label}: ${error.message}`);
      }
    }
    say([`Enrolled ${count(added, "photo")} of ${subject}.`, ...notes].join("\n"), !added);
    await show();
  }

  async function fromWebcam(subject) {
    if (!subject) throw new Error("Give a name first.");
    const video = await webcam();
    const take = async () => {
      const photo = await snapshot(video);
      dialog.close();
      await enrol(subject, [photo]);
    };
    const dialog = modal(h("div", { class: "stage" }, video), button("Take photo", take, { class: "main" }));
  }

  async function personCard(subject) {
    const photos = h("div");
    const total = h("span", { class: "faint" });
    async function showPhotos(page) {
      const found = await api("GET", FACES, { subject, page, size: PHOTOS_PER_PAGE });
      const faces = await Promise.all(found.faces.map((face) => photoTile(face, show)));
      total.textContent = ` · ${count(found.total_elements, "photo")}`;
      fill(photos, [h("div", { class: "faces" }, faces), pager(page, found.total_pages, showPhotos)]);
    }
    async function rename() {
      const next = prompt(`A new name for ${subject}`, subject)?.trim();
      if (!next || next === subject) return;
      if (everybody.includes(next) && !confirm(`Make ${subject} and ${next} one person?`)) return;
      await api("PUT", SUBJECTS, { subject }, { subject: next });
      await show();
    }
    async function erase() {
      if (!confirm(`Erase ${subject} and all their photos?`)) return;
      await api("DELETE", SUBJECTS, { subject });
      await show();
    }
    await showPhotos(0);
    const title = h("h2", {}, h("bdi", {}, subject), total);
    const actions = h("div", { class: "row" }, title, button("Rename", rename), button("Erase", erase));
    return dropCard((files) => enrol(subject, files), actions, photos);
  }

  async function check() {
    const found = (await api("GET", "recognition/check")).findings;
    const line = (each) => h("li", {}, each.kind === "same face"
      ? `${each.name} and ${each.other} seem to be one person.`
      : `Photo ${each.photo} of ${each.name} is unlike their others.`);
    fill(findings, [found.length ? h("ul", {}, found.map(line)) : h("p", {}, "No likely mistakes.")]);
  }

  const take = (files) => enrol(name.value.trim(), files);
  const [choose, input] = fileButton("Choose photos", take, true);
  search.addEventListener("input", () => show(0));
  await show();
  return h("div", {},
    dropCard(take,
      form(() => choose.click(), name, choose, button("Use webcam", () => fromWebcam(name.value.trim()))),
      input,
      h("p", { class: "faint" }, "Give a name, then choose or drop photos of that person.")),
    h("div", { class: "row" }, search, button("Check for mistakes", check)),
    findings, list);
}

async function photoTile({ image_id: id, subject }, refresh) {
  const image = picture(await api("GET", `${FACES}/${id}/img`), `Photo ${id} of ${subject}`);
  const erase = async () => {
    if (!confirm(`Erase this photo of ${subject}?`)) return;
    await api("DELETE", `${FACES}/${id}`);
    await refresh();
  };
  const drop = button("×", erase, { class: "drop", "aria-label": `Erase photo ${id}` });
  return h("div", { class: "face", title: `Photo ${id}` }, image, drop);
}
