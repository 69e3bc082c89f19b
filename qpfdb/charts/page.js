// Draws the sections that page.py describes. Users' text is only ever set as text, never as markup.
"use strict";

const SVG = "http://www.w3.org/2000/svg";
const BAR_HEIGHT = 20;
// Buttons are listed so that none that leaves the page can appear.
const CHART_OPTIONS = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const grouped = (number) => number.toLocaleString("en-US");

function timeline(counts, labels) {
  const peak = Math.max(...counts);
  const width = counts.length <= 100 ? 0.8 : 1;
  const bars = counts.map((count, place) => {
    // A single occurrence must stay visible beside a tall peak.
    const height = Math.max(1.5, (BAR_HEIGHT * count) / peak).toFixed(1);
    return count ? `M${place} ${BAR_HEIGHT}v-${height}h${width}v${height}z` : "";
  });
  const [svg, title, path] = ["svg", "title", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", `0 0 ${counts.length} ${BAR_HEIGHT}`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("role", "img");
  path.setAttribute("d", bars.join(""));
  title.textContent = `Occurs in ${counts.filter(Boolean).length} of ${counts.length} stretches`;
  svg.append(title, path);
  svg.addEventListener("mousemove", (event) => {
    const box = svg.getBoundingClientRect();
    const place = Math.floor(((event.clientX - box.left) / box.width) * counts.length);
    if (place in counts) title.textContent = `${labels[place]}: support ${grouped(counts[place])}`;
  });
  return svg;
}

const CELLS = {
  number: (text) => [text],
  items: (numbers, table) => numbers.map((n) => element("bdi", { className: "item" }, table.items[n])),
  status: ([status, trend]) => [element("span", { className: `badge ${status}` }, status), trend ?? ""],
  timeline: (counts, table) => [timeline(counts, table.stretches.labels)],
};

function tableRow(cells, table) {
  const drawn = table.columns.map(({ kind }, at) =>
    element("td", { className: kind }, ...CELLS[kind](cells[at][1], table)),
  );
  const items = cells[0][1].map((number) => table.items[number].toLowerCase());
  return { cells, items, node: element("tr", {}, ...drawn) };
}

function heading(column, table, sort) {
  const cell = element("th", { className: column.kind, scope: "col", title: column.hint });
  if (column.kind === "timeline") {
    const ends = [table.stretches.first, table.stretches.last].map((text) => element("span", {}, text));
    cell.append(column.title, element("div", { className: "ends" }, ...ends));
    return cell;
  }
  const onclick = () => {
    const before = cell.ariaSort ?? (column.kind === "items" ? "descending" : "ascending");
    for (const other of cell.parentNode.children) other.ariaSort = null;
    cell.ariaSort = before === "ascending" ? "descending" : "ascending";
    sort(cell.cellIndex, cell.ariaSort === "ascending" ? 1 : -1);
  };
  cell.append(element("button", { type: "button", onclick }, column.title));
  return cell;
}

function drawTable(table, section) {
  const leading = table.rows.map((cells) => tableRow(cells, table));
  let ordered = leading;
  const search = element("input", { type: "search", placeholder: "Search items", ariaLabel: "Search items" });
  const several = element("input", { type: "checkbox" });
  const count = element("span", { className: "count", ariaLive: "polite" });
  const body = element("tbody");

  function show() {
    const words = search.value.toLowerCase().split(/[\s,]+/).filter(Boolean);
    const found = ordered.filter(
      ({ items }) =>
        (items.length > 1 || !several.checked) && words.every((word) => items.some((item) => item.includes(word))),
    );
    body.replaceChildren(...found.map((row) => row.node));
    const all = `${grouped(leading.length)} ${leading.length === 1 ? "row" : "rows"}`;
    count.textContent = found.length === leading.length ? all : `${grouped(found.length)} of ${all}`;
    rows.scrollTop = 0;
  }

  function sort(column, direction) {
    ordered = [...leading].sort((a, b) => direction * (a.cells[column][0] - b.cells[column][0]));
    show();
  }

  const head = element("thead", {}, element("tr", {}, ...table.columns.map((column) => heading(column, table, sort))));
  const rows = element("div", { className: "rows", tabIndex: 0 }, element("table", {}, head, body));
  search.oninput = several.oninput = show;
  const label = element("label", {}, several, " Two or more items");
  section.append(element("div", { className: "controls" }, search, label, count), rows);
  show();
}

async function drawSections(sections) {
  const charts = [];
  for (const content of sections) {
    const note = element("p", { className: "note" }, content.note);
    const section = element("section", { id: content.id }, element("h2", {}, content.title), note);
    document.querySelector("main").append(section);
    document.querySelector("nav").append(element("a", { href: `#${content.id}` }, content.title));
    if (content.rows) drawTable(content, section);
    if (content.traces) charts.push([section.appendChild(element("div")), content]);
  }
  // Charts come last: by then the page has its scroll bar, and so its final width.
  await Promise.all(charts.map(([place, { traces, layout }]) => Plotly.newPlot(place, traces, layout, CHART_OPTIONS)));
  document.body.dataset.ready = "true";
}

drawSections(JSON.parse(document.getElementById("sections").textContent));
