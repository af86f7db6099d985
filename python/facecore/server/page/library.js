// The library's groups: naming, joining, rejecting, and seeing somebody's photos.

import { api, button, count, fill, form, h, modal, pager, picture, say } from "./common.js";

export async function libraryView() {
  const view = h("div");
  let named = false;
  let page = 0;
  let joining = null; // The group that waits for another to be chosen.

  async function showGroups(wanted = page, focus = 0) {
    const found = await api("GET", "library/groups", { named, page: wanted });
    if (wanted > 0 && !found.groups.length) return showGroups(wanted - 1);
    page = wanted;
    const tab = (label, kind) =>
      button(label, () => ((named = kind), showGroups(0)), { "aria-pressed": `${named === kind}` });
    const cancel = button("Cancel", () => ((joining = null), showGroups()));
    fill(view, [
      h("div", { class: "row" }, tab("Unnamed", false), tab("Named", true),
        h("span", { class: "faint" }, count(found.total_elements, "group"))),
      joining && h("div", { class: "row" }, `Choose the group to join with ${title(joining)}.`, cancel),
      found.groups.map(groupCard),
      pager(page, found.total_pages, showGroups),
    ], `section:nth-of-type(${Math.min(focus + 1, found.groups.length)}) input`);
  }

  function groupCard(group, place) {
    const again = () => showGroups(page, place);
    const label = { "aria-label": `Name of group ${group.id}`, placeholder: "Who is this?" };
    const name = h("input", { ...label, value: group.name ?? "", autocomplete: "off" });
    async function save() {
      const text = name.value.trim() || null;
      await api("PUT", `library/groups/${group.id}`, {}, { name: text });
      say(text ? `Group ${group.id} is ${text}.` : `Group ${group.id} has no name.`);
      await again();
    }
    async function join() {
      const other = joining;
      joining = other ? null : group;
      if (other) await api("POST", `library/groups/${other.id}/join/${group.id}`).finally(again);
      else await again();
    }
    return h("section", { class: "card" },
      heading(group, group.size),
      form(save, name, h("button", { class: "main" }, "Save"),
        button(joining ? "Join this" : "Join…", join, { disabled: joining?.id === group.id }),
        button("See all", () => showFaces(group, 0, again))),
      h("div", { class: "faces" }, group.faces.map((face) => faceTile(face, group, again))));
  }

  async function showFaces(group, wanted, back) {
    const found = await api("GET", `library/groups/${group.id}/faces`, { page: wanted });
    const show = (next) => showFaces(group, next, back);
    const again = found.faces.length > 1 ? () => show(wanted) : back;
    fill(view, [
      h("div", { class: "row" }, button("Back", back), heading(group, found.total_elements)),
      h("div", { class: "faces" }, found.faces.map((face) => faceTile(face, group, again))),
      pager(wanted, found.total_pages, show),
    ]);
  }

  await showGroups();
  return view;
}

function title(group) {
  return group.name ?? `Group ${group.id}`;
}

function heading(group, size) {
  const faces = h("span", { class: "faint" }, ` · ${count(size, "face")}`);
  return h("div", { class: "row" }, h("h2", {}, h("bdi", {}, title(group)), faces));
}

function faceTile(face, group, refresh) {
  async function open() {
    const photo = picture(await api("GET", `library/faces/${face.id}/photo`), face.path);
    modal(h("div", { class: "stage" }, photo), h("p", { class: "faint" }, face.path));
  }
  async function reject() {
    if (!confirm(`Take this face out of ${title(group)} for good?`)) return;
    await api("POST", `library/faces/${face.id}/reject`);
    await refresh();
  }
  const image = h("img", { src: `data:image/jpeg;base64,${face.picture}`, alt: `Open ${face.path}` });
  return h("div", { class: "face" },
    button(image, open, { class: "open" }),
    group.size > 1 && button("×", reject, { class: "drop", "aria-label": `Reject face ${face.id}` }));
}
