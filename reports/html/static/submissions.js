// Two trials' submitted files. One is shown as text or as a raster image, or saved; none is opened as a document.

const SUBMISSION_FILE = data.views.Files[0];
const UNPRINTABLE = new RegExp(data.unprintable, "gu");
const MOST_CHARACTERS = 200_000;

const hasSubmitted = ({ submission }) => Boolean(submission?.entries.length || submission?.partial);
const contentOf = (entry) => byId(`content-${entry.content}`);

function bytesOf(content) {
  const binary = atob(content.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  return bytes;
}

function spelt(character) {
  const code = character.charCodeAt(0).toString(16);
  return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
}

const textOf = (content) =>
  new TextDecoder().decode(bytesOf(content)).replaceAll("\r\n", "\n").replace(UNPRINTABLE, spelt);

/** The names and texts that the page holds, for a search. */
const submittedTexts = (trial) =>
  (trial.submission?.entries ?? []).flatMap((entry) =>
    contentOf(entry)?.dataset.type === "text" ? [entry.name, textOf(contentOf(entry))] : [entry.name],
  );

function save(entry) {
  // A blob has this page's origin, so it gets a type that no browser renders.
  const href = URL.createObjectURL(new Blob([bytesOf(contentOf(entry))], { type: "application/octet-stream" }));
  element("a", { href, download: entry.name.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function archiveNotice(trial, text) {
  const link = fileLink(trial, SUBMISSION_FILE, `${decodeURIComponent(trial.href)}/${SUBMISSION_FILE}`);
  return element("p", { class: "notice caution" }, text, link);
}

function preview(trial, entry) {
  const content = contentOf(entry);
  if (!content) return entry.size && archiveNotice(trial, "Left out to keep this report small. It is in ");
  const { type } = content.dataset;
  if (type === "binary") return notice("Save this file to open it.");
  if (type !== "text") {
    const onerror = ({ target }) => target.replaceWith(notice("This image is damaged."));
    return element("img", { src: `data:${type};base64,${content.textContent}`, alt: entry.name, onerror });
  }
  const text = textOf(content);
  if (!text) return notice("This file is empty.");
  return [
    scroller(entry.name, element("pre", { class: "log searchable" }, text.slice(0, MOST_CHARACTERS))),
    text.length > MOST_CHARACTERS && notice("⋯ save the file to read the rest ⋯"),
  ];
}

function submittedFile(trial, entry) {
  const saving = { type: "button", class: "link", "aria-label": `Save ${entry.name}`, onclick: () => save(entry) };
  const heading = element(
    "h3",
    {},
    element("span", { class: "searchable" }, entry.name),
    element("small", {}, entry.remark ?? entry.size),
    contentOf(entry) && element("button", saving, "Save"),
  );
  return [heading, preview(trial, entry)];
}

function submissionView(pair) {
  const files = pair.map((trial) => filesByName(trial?.submission?.entries));
  const names = namesIn(files);
  const absence = ({ submission }, otherwise) =>
    notice(!submission ? "No files were stored." : submission.partial ? "Not among the files shown." : otherwise);
  const rows = names.map((name) =>
    filePair(pair, (trial, side) =>
      files[side].has(name)
        ? submittedFile(trial, files[side].get(name))
        : [element("h3", {}, name), absence(trial, "Not submitted in this trial.")],
    ),
  );
  const isPartial = (trial) => trial?.submission?.partial;
  const cuts =
    pair.some(isPartial) &&
    filePair(pair, (trial) => isPartial(trial) && archiveNotice(trial, "Not every file is listed. See "));
  if (!names.length) return cuts || filePair(pair, (trial) => absence(trial, "This trial submitted no file."));
  return [names.length > 1 && fileList("Submitted files", names, rows), cuts, rows];
}
