// A table that tables.py describes, with its search, filters and sorting.

const PAGE_ROWS = matchMedia("(max-width: 760px)").matches ? 10 : 25;
const SUGGESTIONS = 8;
// The search ignores case, accents and spacing.
const plain = (text) => text.toLowerCase().normalize("NFD").replace(/[\u0300-\u036f]/g, "").split(/\s+/).filter(Boolean).join(" ");
const ITEMS = DATA.items.map(([text, name, support, patterns, argument = text], number) => {
  return { number, text, name, support, patterns, argument, searched: plain(`${name} ${text}`) };
});

const itemLabel = ({ text, name }) => (name ? `${name} (${text})` : text);
const itemChip = ({ text, name }) =>
  element("bdi", { className: "item" }, ...(name ? [`${name} `, element("small", {}, text)] : [text]));

// The items that hold every word, commonest first, and those of them that the text names in full.
function findItems(typed) {
  const wanted = plain(typed);
  const words = wanted.split(" ");
  const partly = ITEMS.filter(({ searched }) => words.every((word) => searched.includes(word)));
  partly.sort((a, b) => b.support - a.support);
  return { partly, fully: partly.filter(({ text, name }) => [text, name].some((own) => plain(own) === wanted)) };
}

function withCommand(sentence, command) {
  return [`${sentence} ${DATA.commands.intro}`, element("code", {}, command)];
}

// What to say about a search for these items, of which the page holds so many rows before any filter.
function searchNote(table, items, held) {
  const { commands, minCount, everyItem } = DATA;
  const isCut = table.items.length < table.total;
  const cut = `This page holds ${grouped(table.items.length)} of the ${counted(table.total, table.noun)}.`;
  if (items?.length === 0) {
    const among = everyItem ? "No item in these transactions" : "None of the commonest items";
    return withCommand(`${among} has that name or code. The store can list all its items.`, commands.items);
  }
  if (items?.length !== 1 || table.id === "changes") {
    if (isCut) return withCommand(`${cut} The store has them all.`, commands[table.id]);
    if (held) return [];
    return [table.id === "changes" ? "No pattern with that item has changed." : "None of those is in a pattern. Pick one to see why."];
  }
  const [item] = items;
  if (item.patterns === 0) {
    const why = item.support < minCount ? `, and a pattern needs ${grouped(minCount)}` : ", but misses the run's criteria";
    const sentence = `${itemLabel(item)} is in no pattern: it is in ${counted(item.support, "transaction")}${why}.`;
    return withCommand(`${sentence} The store has its history.`, commands.explain.join(item.argument));
  }
  const total = `${itemLabel(item)} is in ${counted(item.patterns, "pattern")}`;
  if (held === item.patterns) return [`${total}, and this page holds every one.`];
  return withCommand(`${total}, of which this page holds ${grouped(held)}. The store has them all.`, commands.containing.join(item.argument));
}

function tableRow(table, row) {
  const { segments, labels, timelines } = table;
  const segment = segments && element("bdi", { className: "segment" }, segments.texts[segments.cells[row]]);
  const items = element("p", { className: "items" }, segment, ...table.items[row].map((number) => itemChip(ITEMS[number])));
  const tags = table.tags[row].map((tag) => element("span", { className: `tag ${tag}` }, labels[tag]));
  const figures = table.columns.map(({ title, texts, cells }) => {
    const cell = element("td", { className: cells[row] < 0 ? "number missing" : "number" }, texts[cells[row]] ?? "—");
    cell.dataset.title = title;
    return cell;
  });
  const when = timelines && element("td", { className: "when" }, timelines[row] && timeline(timelines[row]));
  return element("tr", {}, element("td", { className: "pattern" }, items, ...tags.flatMap((tag) => [" ", tag])), ...figures, when);
}

function tableHead(table, sort) {
  const headings = table.columns.map((column) => {
    const heading = element("th", { className: "number", scope: "col" });
    const onclick = () => {
      const falling = heading.ariaSort !== "descending";
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = falling ? "descending" : "ascending";
      sort(column.cells, falling ? -1 : 1);
    };
    heading.append(element("button", { type: "button", onclick }, column.title));
    return heading;
  });
  const when = table.timelines && element("th", { className: "when", scope: "col" }, "Timeline", dateMarks(DATA.axes.stretches));
  return element("thead", {}, element("tr", {}, element("th", { className: "pattern", scope: "col" }, "Pattern"), ...headings, when));
}

function choice(ariaLabel, options) {
  return element("select", { ariaLabel }, ...options.map(([value, text]) => element("option", { value }, text)));
}

// Draws the table into its section, and returns a function that shows just one kind of row.
function drawTable(table, section) {
  let order = table.items.map((_, row) => row);
  let wanted = null;
  let limit = PAGE_ROWS;
  const filters = { all: () => true, several: (row) => table.items[row].length > 1, single: (row) => table.items[row].length === 1 };
  const kinds = [["all", `All ${table.noun}s`], ["several", "Two or more items"], ["single", "Single items"]];
  if (table.labels.rose || table.labels.fell) {
    filters.changed = (row) => table.tags[row].some((tag) => tag === "rose" || tag === "fell");
    kinds.push(["changed", "Only: beyond noise"]);
  }
  for (const [tag, label] of Object.entries(table.labels)) {
    filters[tag] = (row) => table.tags[row].includes(tag);
    kinds.push([tag, `Only: ${label}`]);
  }
  const search = element("input", { type: "search", placeholder: "Item name or code", ariaLabel: "Item name or code" });
  const kind = choice("Show", kinds);
  const segment = table.segments && choice("Segment", [["", `Every ${table.segments.title}`], ...table.segments.texts.entries()]);
  const count = element("span", { className: "count", ariaLive: "polite" });
  const suggestions = element("div", { className: "suggestions" });
  const note = element("p", { className: "search-note" });
  const body = element("tbody");
  const more = element("button", { type: "button", className: "show-more", onclick: () => show(4 * limit) }, "Show more");

  function show(rows = PAGE_ROWS) {
    limit = rows;
    const numbers = new Set(wanted?.map((item) => item.number));
    const held = wanted ? order.filter((row) => table.items[row].some((number) => numbers.has(number))) : order;
    const inSegment = (row) => !segment?.value || table.segments.cells[row] === Number(segment.value);
    const found = held.filter((row) => filters[kind.value](row) && inSegment(row));
    body.replaceChildren(...found.slice(0, limit).map((row) => tableRow(table, row)));
    count.textContent = (found.length > limit ? `${grouped(limit)} of ` : "") + counted(found.length, table.noun);
    more.hidden = found.length <= limit;
    const hides = found.length < held.length && (wanted || !found.length);
    const hidden = hides ? [`The filters hide ${counted(held.length - found.length, table.noun)}. `] : [];
    note.replaceChildren(...hidden, ...searchNote(table, wanted, held.length));
  }

  function pick(item) {
    search.value = item.name || item.text;
    wanted = [item];
    suggestions.replaceChildren();
    show();
  }

  search.oninput = () => {
    const { partly, fully } = plain(search.value) ? findItems(search.value) : { partly: null, fully: [] };
    wanted = fully.length ? fully : partly;
    const offered = partly?.length > 1 ? [...new Set([...fully, ...partly])].slice(0, SUGGESTIONS) : [];
    const buttons = offered.map((item) => element("button", { type: "button", onclick: () => pick(item) }, itemChip(item)));
    suggestions.replaceChildren(...(buttons.length ? [`${counted(partly.length, "item")} match. Pick one:`, ...buttons] : []));
    show();
  };
  kind.onchange = () => show();
  if (segment) segment.onchange = kind.onchange;

  function sort(cells, direction) {
    // Rows without a value come last either way.
    order = cells.map((_, row) => row).sort((a, b) => (cells[a] < 0) - (cells[b] < 0) || direction * (cells[a] - cells[b]));
    show();
  }

  const rows = element("div", { className: "rows" }, element("table", {}, tableHead(table, sort), body));
  section.append(element("div", { className: "controls" }, search, kind, segment, count), suggestions, note, rows, more);
  show();
  return (name) => {
    kind.value = name;
    search.value = "";
    if (segment) segment.value = "";
    search.oninput();
  };
}
