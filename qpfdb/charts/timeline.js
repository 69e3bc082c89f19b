// A timeline: bars, seasons and dates, with a bar's figure shown on a touch, a hover or an arrow key.

const BAR_HEIGHT = 20;
const readout = element("p", { className: "readout", ariaLive: "polite" });
const cursor = element("span", { className: "cursor" });

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function dateMarks(axis) {
  // A label at the very end would have no room.
  const marks = axis.marks.filter(([place]) => place <= 0.94 * axis.labels.length).map(([place, label]) => {
    const mark = element("span", {}, label);
    mark.style.left = `${(100 * place) / axis.labels.length}%`;
    return mark;
  });
  return element("div", { className: "marks" }, ...marks);
}

function timeline({ axis: axisName, values, top, seasons, texts }) {
  const axis = DATA.axes[axisName];
  const bar = (value, place) => {
    // A single occurrence must stay visible beside a tall peak.
    const height = Math.max(1, BAR_HEIGHT * Math.min(value / top, 1)).toFixed(1);
    return `M${place + 0.08} ${BAR_HEIGHT}v-${height}h0.84v${height}z`;
  };
  const shapes = {
    season: seasons.map(([first, last]) => `M${first} 0H${last + 1}V${BAR_HEIGHT}H${first}z`),
    grid: axis.marks.map(([place]) => `M${place} 0V${BAR_HEIGHT}`),
    bars: values.map((value, place) => (value && value <= top ? bar(value, place) : "")),
    spikes: values.map((value, place) => (value > top ? bar(value, place) : "")),
  };
  const svg = svgElement("svg", { viewBox: `0 0 ${values.length} ${BAR_HEIGHT}`, preserveAspectRatio: "none" });
  svg.append(...Object.entries(shapes).map(([name, parts]) => svgElement("path", { class: name, d: parts.join("") })));
  const ariaLabel = "Timeline: the arrow keys read each bar";
  const box = element("div", { className: "timeline", tabIndex: 0, role: "group", ariaLabel }, svg, dateMarks(axis));

  let shown = -1;
  function show(place) {
    shown = Math.min(Math.max(place, 0), values.length - 1);
    const inSeason = seasons.some(([first, last]) => first <= shown && shown <= last);
    const figure = texts?.[shown] ?? counted(values[shown], "transaction");
    readout.textContent = `${axis.labels[shown]}: ${figure}${inSeason ? ", in season" : ""}`;
    cursor.style.left = `${(100 * shown) / values.length}%`;
    cursor.style.width = `${100 / values.length}%`;
    if (readout.parentNode !== box) box.append(cursor, readout);
  }
  function hide() {
    if (readout.parentNode === box) [cursor, readout].forEach((part) => part.remove());
  }
  box.onpointerdown = box.onpointermove = (event) => {
    const { left, width } = svg.getBoundingClientRect();
    show(Math.floor(((event.clientX - left) / width) * values.length));
  };
  // A finger leaves as soon as it is lifted, and the figure must stay to be read.
  box.onpointerleave = (event) => event.pointerType === "mouse" && hide();
  box.onblur = box.onpointercancel = hide;
  box.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) show(shown + step);
  };
  return box;
}
