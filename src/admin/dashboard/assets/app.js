// Keeps a page fresh and works its buttons. Every page can be read without it.

import { patch } from "./patch.js";

const REFRESH_MS = 2000;
// A page that is slow to make is asked for less often, so that it takes little of the server.
const REST_PER_WAIT = 20;
const LONGEST_REST_MS = 10_000;
const DEADLINE_MS = 10_000;
const NEWS_MS = 6000;
const FAILURE_MS = 30_000;
// The second half of a double tap must not land on whatever takes the place of the button.
const BUTTONS_REST_MS = 1000;

const liveButton = document.getElementById("live");
const notice = document.getElementById("notice");
let isPaused = false;
let isSending = false;
let latestRefresh = 0;
/** @type {number} */
let noticeTimer;
let isNoticeOver = () => false;

const isSignedIn = () => document.getElementById("sign-out") !== null;

/**
 * A notice ends after `lasts`, or at the first refresh after which `isOver` says so.
 * @param {(Node | string)[]} parts
 * @param {{ lasts?: number, isOver?: () => boolean }} ending
 */
function say(parts, { lasts, isOver = () => false }) {
  clearTimeout(noticeTimer);
  notice.hidden = false;
  notice.firstElementChild.replaceChildren(...parts);
  isNoticeOver = isOver;
  if (lasts) noticeTimer = setTimeout(dismiss, lasts);
}

function dismiss() {
  notice.hidden = true;
  notice.firstElementChild.replaceChildren();
}

function saySignedOut() {
  const link = document.createElement("a");
  link.href = `/login?next=${encodeURIComponent(location.pathname + location.search)}`;
  link.textContent = "Sign in again";
  say(["You are signed out. ", link], { isOver: isSignedIn });
}

/** @param {string} state */
function showLiveness(state) {
  liveButton.dataset.state = state;
  liveButton.textContent = state;
}

/**
 * What is typed or chosen is kept for this tab, so that it outlasts signing in again.
 * @param {Element} field
 */
const draftKey = (field) => `${location.pathname}#${field.id}`;

function restoreForms() {
  /** @type {NodeListOf<HTMLInputElement>} */
  const fields = document.querySelectorAll("[data-api] [name]");
  for (const field of fields) {
    const draft = sessionStorage.getItem(draftKey(field));
    if (draft !== null && draft !== field.value) field.value = draft;
  }
  for (const button of document.querySelectorAll("[data-api] button")) {
    button.toggleAttribute("disabled", isSending);
  }
}

/** @param {Document} page */
function show(page) {
  const wasSignedIn = isSignedIn();
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  document.title = page.title;
  for (const fresh of page.querySelectorAll("[data-live]")) {
    patch(document.getElementById(fresh.id), fresh);
  }
  restoreForms();
  // A row that has moved has lost the focus.
  if (focused.isConnected && document.activeElement !== focused)
    focused.focus({ preventScroll: true });
  if (isNoticeOver()) dismiss();
  if (wasSignedIn && !isSignedIn()) saySignedOut();
}

async function refresh() {
  const number = ++latestRefresh;
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(DEADLINE_MS) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (number !== latestRefresh) return;
    if (answer.status === 401) {
      if (liveButton.dataset.state !== "signed out") saySignedOut();
      return showLiveness("signed out");
    }
    if (!page.getElementById("live")) return showLiveness("stale");
    show(page);
    showLiveness(isPaused ? "paused" : "live");
  } catch {
    showLiveness("offline");
  }
}

async function keepFresh() {
  const began = performance.now();
  if (!isPaused && !document.hidden) await refresh();
  const rest = Math.min(REST_PER_WAIT * (performance.now() - began), LONGEST_REST_MS);
  setTimeout(keepFresh, Math.max(REFRESH_MS, rest));
}

/**
 * Sends a form's fields to the API as JSON.
 * @param {HTMLFormElement} form
 */
async function send(form) {
  const fields = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  const { api, verb = "POST", done } = form.dataset;
  try {
    const request = { method: verb, body: JSON.stringify(fields) };
    const answer = await fetch(api, { ...request, signal: AbortSignal.timeout(DEADLINE_MS) });
    if (answer.status === 401) return saySignedOut();
    if (answer.ok) {
      for (const field of form.elements) sessionStorage.removeItem(draftKey(field));
      form.reset();
      say([done], { lasts: NEWS_MS });
    } else {
      say([`That failed: ${(await answer.json()).error}.`], { lasts: FAILURE_MS });
    }
    await refresh();
  } catch {
    say(["noopgate did not answer, so that may not have been done."], { isOver: () => true });
  }
}

/** @param {boolean} value */
function setSending(value) {
  isSending = value;
  restoreForms();
}

/**
 * The clipboard exists only on https and localhost. Elsewhere the text is left selected.
 * @param {Element} source
 */
async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    say(["Copied."], { lasts: NEWS_MS });
  } catch {
    getSelection().selectAllChildren(source);
    say(["Selected. Copy it with your keyboard."], { lasts: NEWS_MS });
  }
}

/**
 * `/login#TOKEN` signs in. A fragment reaches no server, and leaves the history here.
 * @param {HTMLFormElement} form
 */
function signInFromFragment(form) {
  if (location.pathname !== "/login" || !location.hash) return;
  form.token.value = decodeURIComponent(location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  form.submit();
}

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.dataset.api) return;
  event.preventDefault();
  if (isSending) return;
  const focusedId = document.activeElement.id;
  setSending(true);
  await send(form);
  setTimeout(() => {
    setSending(false);
    if (document.activeElement === document.body) document.getElementById(focusedId)?.focus();
  }, BUTTONS_REST_MS);
});

document.addEventListener("input", (event) => {
  const field = /** @type {HTMLInputElement} */ (event.target);
  if (field.form?.dataset.api) sessionStorage.setItem(draftKey(field), field.value);
});

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const taps = event.detail;
  if (isSending && taps > 1) return event.preventDefault();
  if (target.matches(".snippet button")) copy(target.parentElement.querySelector("code"));
  if (target.matches("#notice button")) dismiss();
  if (target === liveButton) {
    isPaused = !isPaused;
    if (isPaused) showLiveness("paused");
    else refresh();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && notice) dismiss();
  /** @type {HTMLInputElement} */
  const search = document.querySelector("input[type=search]");
  const target = /** @type {Element} */ (event.target);
  if (event.key !== "/" || !search || target.matches("input, select")) return;
  event.preventDefault();
  search.select();
});

// Going back, a browser shows the next search's text above this one's rows.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) document.forms.namedItem("search")?.reset();
});

if (liveButton) {
  liveButton.hidden = false;
  restoreForms();
  setTimeout(keepFresh, REFRESH_MS);
} else {
  signInFromFragment(document.forms[0]);
}
