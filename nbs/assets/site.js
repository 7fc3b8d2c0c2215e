// What Quarto's pages lack: a way through them by keyboard or on a phone, and a search that puts answers first.

const main = Object.assign(document.querySelector("main"), { tabIndex: -1 });
document.body.insertAdjacentHTML("afterbegin", `<a class="skip" href="#${main.id}">Skip to the content</a>`);

// A sidebar section has a name and an arrow, and neither can be focused.
for (const name of document.querySelectorAll("#quarto-sidebar .sidebar-item-text[data-bs-toggle]")) {
  Object.assign(name, { tabIndex: 0, role: "button" }).onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    name.click();
  };
}

// Printed columns scroll, since wrapping would put numbers under the wrong heading.
for (const output of document.querySelectorAll(".cell-output pre")) {
  output.classList.toggle("columns-kept", /\S {2,}\S/.test(output.textContent));
}

// A table that is wider than the page scrolls sideways, and a line above it says so.
for (const box of document.querySelectorAll("main table.table, main div:has(> table), pre.columns-kept")) {
  const cue = Object.assign(document.createElement("p"), { className: "scroll-cue", hidden: true });
  cue.textContent = "Scroll sideways for more columns →";
  box.before(cue);
  new ResizeObserver(() => {
    cue.hidden = box.scrollWidth <= box.clientWidth + 1;
    box.classList.toggle("scrolls", !cue.hidden);
  }).observe(box);
}

// A figure opens on its own, where it can be enlarged.
for (const image of document.querySelectorAll(".cell-output-display img[alt]:not([alt=''])")) {
  const link = Object.assign(document.createElement("a"), { href: image.src });
  image.replaceWith(link);
  link.append(image);
}

// On opening a search hit, Quarto marks the word in all the text that this function of its own finds. That would cut
// a formula's source in pieces before KaTeX reads it, and a table's style too.
const allLeaves = window.getLeafNodes;
window.getLeafNodes = (root) => allLeaves(root).filter((leaf) => !leaf.parentElement.closest(".math, style"));

// Quarto searches with Fuse, which wants the query as one phrase. This stands in for the two methods that Quarto
// calls, and takes a plain question. It ranks by Okapi BM25: a rare word counts for more, and so does one in a heading.
const FILLERS = new Set(
  "a an and are at be by can do does for from get how i if in is it me my of on or per should the to use what when which why with".split(" "),
);
const stem = (word) => word.replace(/(?<=\w{4})(ations?|isons?|ating|ated?|ing|ed|es|e|s)$|(?<=\w\w[^s])s$/, "");
const words = (text) => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
const terms = (text) => words(text).filter((word) => !FILLERS.has(word)).map(stem);

const LIBRARY_HITS = 5; // The places at the end of the list that the library's notebooks can always have

window.Fuse = class {
  entries = [];

  add(item) {
    this.entries.push({ item, title: terms(item.title), section: terms(item.section), text: terms(item.text) });
  }

  search(query, { limit }) {
    const meanLength = this.entries.reduce((sum, entry) => sum + entry.text.length, 0) / this.entries.length;
    const hits = this.entries.map((entry) => ({ ...entry, score: 0, matched: 0 }));
    const wanted = [...new Set(terms(query))];
    for (const term of wanted) {
      // A word that the site does not have may be half typed.
      const whole = hits.some((hit) => hit.text.includes(term));
      const count = (list) => list.filter((word) => (whole ? word === term : word.startsWith(term))).length;
      const holders = hits.filter((hit) => count(hit.title) || count(hit.section) || count(hit.text));
      const rarity = Math.log(1 + hits.length / holders.length);
      for (const hit of holders) {
        const inText = count(hit.text) / (count(hit.text) + 0.6 + (0.6 * hit.text.length) / meanLength);
        hit.score += rarity * (inText + Math.min(count(hit.title), 1) + 0.7 * Math.min(count(hit.section), 1));
        hit.matched += 1;
      }
    }
    for (const hit of hits) {
      const { section, href } = hit.item;
      hit.score *= (hit.matched / wanted.length) * (href.startsWith("reference/") ? 0.6 : 1);
      if (wanted.length > 1 && `,${hit.text},`.includes(`,${wanted},`)) hit.score *= 1.5; // The words as a phrase
      // The exact name of a page, a section, a finding or a function comes before all else.
      if (String(section ? hit.section : hit.title) === String(terms(query))) hit.score += section ? 50 : 200;
      if ([query.trim(), `rs.${query.trim()}`].includes(section)) hit.score += 100;
    }
    const sorted = hits.filter((hit) => hit.matched).sort((a, b) => b.score - a.score);
    // Quarto lists a page's introduction above its sections, so the introduction goes if a section matches better.
    const isBeaten = (hit, place) => sorted.slice(0, place).some((other) => other.item.href.startsWith(`${hit.item.href}#`));
    const ranked = sorted.filter((hit, place) => hit.item.section || !isBeaten(hit, place));

    // The library's notebooks come below the other pages, unless they alone have a term of one or two words.
    const isComplete = (hit) => hit.matched === wanted.length;
    const pages = ranked.filter((hit) => !hit.item.href.startsWith("lib/"));
    const library = ranked.filter((hit) => hit.item.href.startsWith("lib/") && isComplete(hit)).slice(0, LIBRARY_HITS);
    const shown = pages.slice(0, limit - library.length);
    return pages.some(isComplete) || wanted.length > 2 ? [...shown, ...library] : [...library, ...shown];
  }
};
