// All that a visitor has chosen is in the address, as in #jobs?search=ada&job=17.

export function here() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  return { ...Object.fromEntries(new URLSearchParams(query)), view: view || "overview" };
}

export function queryOf(values) {
  const query = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return query && `?${query}`;
}

export const linkTo = ({ view, ...values }) => `#${view}${queryOf(values)}`;
export const linkWith = (changes) => linkTo({ ...here(), ...changes });
export const jobLink = (job) => linkWith({ job, node: null });
export const nodeLink = (node) => linkWith({ node, job: null });
export const searchLink = (search, show) => linkTo({ view: "jobs", search, show });
