// Building and updating the document. A string only ever becomes a text node or an attribute's
// value, so nothing that a user wrote can become markup.

const SVG_TAGS = new Set(["svg", "path"]);

// h("a.chip.on", {href}, "text", child). `props` are set on the element itself, like handlers.
export function h(selector, ...rest) {
  const [name, ...classes] = selector.split(".");
  const tag = name || "div";
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const { style, props, ...attributes } = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (value || value === 0) element.setAttribute(key, value);
  }
  if (style) element.style.cssText = style;
  if (props) Object.assign(element, props, { props });
  element.append(...flatten(rest));
  return element;
}

const flatten = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// Changes only what differs, so that focus, selection and scrolling outlast an update.
export function show(parent, ...children) {
  const wanted = flatten(children).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((fresh, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else if (old instanceof Element) update(old, fresh);
    else if (old.data !== fresh.data) old.data = fresh.data;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else old.setAttribute(name, value);
  }
  for (const key of Object.keys(old.props ?? {})) {
    if (!(key in (fresh.props ?? {}))) old[key] = null;
  }
  const { value, ...props } = fresh.props ?? {};
  Object.assign(old, props, { props: fresh.props });
  if (value !== undefined && old !== document.activeElement) old.value = value;
  if (!old.localName.includes("-")) show(old, [...fresh.childNodes]); // custom elements draw themselves
}

// An element with a `probe` has a tip: the function gives its content for a pointer's place.
export function followPointer(tip) {
  const follow = (event) => {
    const probed = event.composedPath().find((element) => element.probe);
    const content = probed?.probe(event, probed);
    tip.hidden = !content;
    if (!content) return;
    show(tip, content);
    const { clientWidth, clientHeight } = document.documentElement;
    const x = Math.min(event.clientX + 14, clientWidth - tip.offsetWidth - 8);
    const fitsBelow = event.clientY + tip.offsetHeight + 24 < clientHeight;
    const y = fitsBelow ? event.clientY + 16 : event.clientY - tip.offsetHeight - 12;
    tip.style.translate = `${x}px ${y}px`;
  };
  addEventListener("pointermove", follow);
  for (const end of ["scroll", "hashchange", "pointerout"]) addEventListener(end, () => (tip.hidden = true));
}
