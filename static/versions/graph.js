// Draws <step-graph data-graph="…"> with dagre. The table beside it says the same without this file.
"use strict";

customElements.get("step-graph") || (() => {
  const LINE = 17, PADDING = 10, LONGEST = 36, SMALLEST_SCALE = 0.7, MOST_ACROSS = 50;
  const MARKS = { added: "+", removed: "−", changed: "~" };
  const ruler = document.createElement("canvas").getContext("2d");
  let graphs = 0;

  function svg(name, attributes, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.append(...children);
    return element;
  }

  // Long names tend to differ at their end, so the middle gives way.
  function shortened(text) {
    const letters = [...text];
    if (letters.length <= LONGEST) return text;
    return [...letters.slice(0, LONGEST / 2), "…", ...letters.slice(1 - LONGEST / 2)].join("");
  }

  function measured(node, loop, fonts) {
    const title = node.title && node.title !== node.id ? [["title", node.title]] : [];
    const lines = [["id", node.id], ...title, ...node.notes.map((note) => ["note", note])];
    if (loop) lines.push(["title", [MARKS[loop.change], "↻ repeats", loop.when && `when ${loop.when}`].filter(Boolean).join(" ")]);
    const widths = lines.map(([kind, text]) => {
      ruler.font = fonts[kind];
      return ruler.measureText(shortened(text)).width;
    });
    return { ...node, lines, width: Math.max(50, ...widths) + 2 * PADDING, height: lines.length * LINE + PADDING };
  }

  function laidOut({ nodes, edges }, rankdir, fonts) {
    const graph = new dagre.graphlib.Graph().setGraph({ rankdir, nodesep: 22, ranksep: rankdir === "LR" ? 64 : 40, marginx: 12, marginy: 12 });
    // dagre misplaces an edge from a box to itself, so that one is a line in the box.
    const loops = new Map(edges.filter((edge) => edge.source === edge.target).map((edge) => [edge.source, edge]));
    nodes.forEach((node, index) => graph.setNode(`n${index}`, measured(node, loops.get(index), fonts)));
    ruler.font = fonts.title;
    for (const edge of edges.filter(({ source, target }) => source !== target)) {
      // A transition that comes or goes with one of its steps needs no mark of its own.
      const isImplied = edge.change !== "changed" && [edge.source, edge.target].some((index) => nodes[index].change === edge.change);
      const text = [!isImplied && MARKS[edge.change], shortened(edge.when)].filter(Boolean).join(" ");
      const size = text ? { width: ruler.measureText(text).width, height: 14, labelpos: "c" } : {};
      graph.setEdge(`n${edge.source}`, `n${edge.target}`, { ...edge, text, ...size });
    }
    dagre.layout(graph);
    for (const ends of graph.edges()) attachToSides(graph, ends, rankdir === "LR" ? ["x", "width"] : ["y", "height"]);
    return graph;
  }

  // dagre aims at a box's centre, which can take a line through that box's neighbours.
  function attachToSides(graph, ends, [axis, size]) {
    const source = graph.node(ends.v), target = graph.node(ends.w), { points, text } = graph.edge(ends);
    if (target[axis] <= source[axis]) return;
    points[0] = { x: source.x, y: source.y, [axis]: source[axis] + source[size] / 2 };
    points[points.length - 1] = { x: target.x, y: target.y, [axis]: target[axis] - target[size] / 2 };
    // Between neighbouring ranks, the middle point only holds room for a label.
    if (points.length === 3 && !text) points[1] = { x: target.x, y: target.y, [axis]: points[1][axis] };
  }

  function drawNode(node) {
    const { width, height, lines } = node;
    const texts = lines.map(([kind, text], row) => svg("text", { class: kind, x: PADDING, y: (row + 1) * LINE }, shortened(text)));
    return svg(
      "g",
      { class: `node ${node.tone}`, transform: `translate(${node.x - width / 2} ${node.y - height / 2})` },
      svg("title", {}, lines.map(([, text]) => text).join("\n")),
      svg("rect", { width, height, rx: 6 }),
      ...texts,
    );
  }

  // Where the rounding of a corner begins, on the way to its neighbour.
  function between(corner, { x, y }) {
    const share = Math.min(0.5, 24 / Math.hypot(x - corner.x, y - corner.y));
    return `${corner.x + (x - corner.x) * share} ${corner.y + (y - corner.y) * share}`;
  }

  function drawEdge({ points, change, text, x, y }, arrows) {
    const [first, ...rest] = points;
    const bends = rest.map((point, index) => {
      const next = rest[index + 1];
      if (!next) return `L${point.x} ${point.y}`;
      return `L${between(point, points[index])}Q${point.x} ${point.y} ${between(point, next)}`;
    });
    const path = svg("path", { d: `M${first.x} ${first.y}${bends.join("")}`, "marker-end": `url(#${arrows}-${change})` });
    return svg("g", { class: `edge ${change}` }, path, ...(text ? [svg("text", { x, y: y + 4 }, text)] : []));
  }

  function drawArrow(id, change) {
    const shape = { viewBox: "0 0 10 10", refX: 9, refY: 5, markerWidth: 8, markerHeight: 8, orient: "auto" };
    return svg("marker", { id, class: change, markerUnits: "userSpaceOnUse", ...shape }, svg("path", { d: "M0 0L10 5L0 10z" }));
  }

  customElements.define("step-graph", class extends HTMLElement {
    connectedCallback() {
      const style = getComputedStyle(this), data = JSON.parse(this.dataset.graph), room = this.clientWidth;
      const text = `12px ${style.fontFamily}`;
      const fonts = { id: `600 12px ${style.getPropertyValue("--mono")}`, title: text, note: `600 ${text}` };
      // Across, if that fits the page; otherwise down, which a page has room for.
      const isSmall = data.nodes.length <= MOST_ACROSS;
      let graph = laidOut(data, isSmall ? "LR" : "TB", fonts);
      if (isSmall && (graph.graph().width * 0.85 > room || graph.graph().height > 600)) {
        const down = laidOut(data, "TB", fonts);
        if (down.graph().width <= Math.max(room, graph.graph().width)) graph = down;
      }
      const { width, height } = graph.graph(), arrows = `arrow-${++graphs}`;
      const scale = Math.max(SMALLEST_SCALE, Math.min(1, (room - 2) / width));
      const size = { viewBox: `0 0 ${width} ${height}`, width: width * scale, height: height * scale };
      this.replaceChildren(svg(
        "svg",
        { ...size, role: "img", "aria-label": "The workflow as a graph. The table of steps says the same." },
        ...["same", "added", "removed", "changed"].map((change) => drawArrow(`${arrows}-${change}`, change)),
        ...graph.edges().map((edge) => drawEdge(graph.edge(edge), arrows)),
        ...graph.nodes().map((name) => drawNode(graph.node(name))),
      ));
      if (this.scrollWidth > this.clientWidth) this.tabIndex = 0;
      this.scrollLeft = graph.node("n0").x * scale - room / 2;
    }
  });
})();
