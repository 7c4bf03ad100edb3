// Fair share: what each account and user is due, against what they have used.

import { h } from "./dom.js";
import { cssPercent, number, percent } from "./format.js";
import { bar, card, isPrivate, legend, named, note, once, searchBox, table } from "./parts.js";
import { searchLink } from "./place.js";

const MOST_ROWS = 300;

function withDepths(rows) {
  const depths = new Map();
  return rows.map((row) => {
    const depth = (depths.get(row.user ? row.account : row.parent) ?? -2) + 1;
    if (!row.user) depths.set(row.account, depth);
    return { ...row, depth };
  }).filter(({ depth }) => depth >= 0); // root has all, by definition
}

function columnsFor(isFairTree, isSearched) {
  const name = (row) => h("span", { style: `padding-left:${isSearched ? 0 : Math.min(row.depth, 8) * 1.2}em` },
    h(row.user ? "a" : "a.strong", { href: searchLink(row.user ? `user:${row.user}` : `account:${row.account}`) }, named(row.user || row.account)),
    h("span.faint", row.user && isSearched && ` in ${row.account}`, row.partition && ` on ${row.partition}`));
  const balance = (row) => h(".balance",
    bar(row.usage, row.usage > row.shares ? "warning" : "busy"), h("i.due", { style: `left:${cssPercent(Math.min(row.shares, 1))}` }));
  return [
    ["Account or user", "name", name],
    ["Use against share", "balanced", balance],
    ["Share", "amount.right.roomy", (row) => percent(row.shares)],
    ["Use", "amount.right.roomy", (row) => percent(row.usage)],
    ["Billed hours", "wait.right.wide", (row) => number(row.hours)],
    ["Factor", "amount.right", (row) => (row.user || !isFairTree ? row.factor.toFixed(2) : "")],
  ];
}

function draw(shares, search) {
  const rows = withDepths(shares.rows).filter((row) => `${row.account} ${row.user}`.toLowerCase().includes(search));
  const whole = shares.fair_tree ? "of what the account above has" : "of the cluster";
  return !rows.length ? note(search ? "Nothing matches." : "There are no accounts yet. sacctmgr adds them.") : [
    legend([["busy", "Within its share"], ["warning", "Beyond it"], ["due", `Share, ${whole}`]]),
    table(columnsFor(shares.fair_tree, search), rows.slice(0, MOST_ROWS)),
    note(rows.length > MOST_ROWS || shares.more
      ? "There are more than these. Search to narrow them down, or run sshare."
      : "Use fades with time. The higher the factor, the sooner a user's jobs start."),
  ];
}

export default {
  title: "Fair share",
  sources: () => ({ shares: ["shares"] }),
  draw: ({ shares, summary }, { search = "" }) =>
    summary.private.usage
      ? card("", "Fair share", null, isPrivate("its users' usage"))
      : card("shares", "Fair share", searchBox("Find an account or user"), once(shares, () => draw(shares, search.trim().toLowerCase()))),
};
