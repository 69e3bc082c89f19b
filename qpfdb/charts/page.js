// Fills in the sections of page.html.

// Buttons are listed so that none that leaves the page can appear.
const CHART_OPTIONS = { responsive: true, displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };

for (const section of document.querySelectorAll("section")) {
  document.querySelector("nav").append(element("a", { href: `#${section.id}` }, section.querySelector("h2").textContent));
}
for (const place of document.querySelectorAll("[data-timeline]")) {
  place.replaceWith(timeline(JSON.parse(place.dataset.timeline)));
}
for (const [id, table] of Object.entries(DATA.tables)) {
  const showOnly = drawTable(table, document.getElementById(id));
  for (const link of document.querySelectorAll(`a.more[href="#${id}"]`)) link.onclick = () => showOnly(link.dataset.show);
}

function drawChart([id, { traces, layout }]) {
  const place = document.querySelector(`#${id} .chart`);
  // On a touch screen, dragging must scroll the page, and plotly can take one tap for two.
  const touch = matchMedia("(pointer: coarse)").matches;
  // Names would cover a narrow chart.
  if (place.clientWidth < 600) traces.forEach((trace) => delete trace.text);
  const options = touch ? { ...CHART_OPTIONS, displayModeBar: false, doubleClick: false } : CHART_OPTIONS;
  return Plotly.newPlot(place, traces, { ...layout, dragmode: touch ? false : "zoom" }, options);
}

// Starting the chart library takes longer than all the rest, so it waits until a chart comes near the screen.
async function drawCharts() {
  if (window.Plotly || !document.querySelector(".chart")) return;
  document.body.append(element("script", {}, document.getElementById("plotly").textContent));
  await Promise.all(Object.entries(DATA.charts).map(drawChart));
  document.body.dataset.charts = "drawn";
}
const watcher = new IntersectionObserver((seen) => seen.some((chart) => chart.isIntersecting) && drawCharts(), { rootMargin: "600px" });
for (const chart of document.querySelectorAll(".chart")) watcher.observe(chart);
addEventListener("beforeprint", drawCharts);
document.body.dataset.ready = "true";
