// The server draws everything. This fetches the page again and swaps in the parts that changed.
const REFRESH_MS = 500;
const drawn = new WeakMap(); // each element's HTML as the server sent it
const find = (selector) => document.querySelector(selector);
const query = () => new URLSearchParams(location.search);
let newest = 0;

function complain(text) {
  Object.assign(find("#trouble"), { textContent: text, hidden: !text });
}

function swap(region, fresh) {
  const children = [...fresh.children];
  children.forEach((child, index) => {
    const old = region.children[index];
    if (old && (drawn.get(old) ?? old.outerHTML) === child.outerHTML) return;
    drawn.set(child, child.outerHTML);
    old ? old.replaceWith(child) : region.append(child);
  });
  while (region.children.length > children.length) region.lastElementChild.remove();
}

async function refresh() {
  const asked = ++newest;
  const response = await fetch(location.href);
  if (!response.ok) throw new Error(await response.text());
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (asked !== newest) return;
  for (const region of document.querySelectorAll("[data-live]")) swap(region, page.getElementById(region.id));
}

async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`/chat/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function arrive() {
  if (query().has("home")) await post("home", {});
  await refresh();
  for (const pane of document.querySelectorAll(".scroll")) pane.scrollTop = 0;
}

function go(address) {
  history.pushState(null, "", address);
  return arrive();
}

async function send(form) {
  const box = form.querySelector("textarea"), error = form.querySelector(".error");
  const text = box.value.trim(), { channel } = find("#title h1").dataset;
  if (!text) return;
  box.value = error.textContent = "";
  try {
    const { thread } = await post("say", { channel, text, thread: form.id === "reply" ? query().get("thread") : null });
    await go(`/chat?${new URLSearchParams(thread ? { channel, thread } : { channel })}`);
  } catch (failure) {
    box.value ||= text;
    error.textContent = failure.message;
  }
}

async function press(button) {
  const { channel, ts } = button.closest(".message")?.dataset ?? {};
  try {
    await post("click", { channel, ts, action: button.dataset.action, value: button.value });
  } catch (failure) {
    button.title = failure.message;
    button.disabled = true;
  }
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (target?.matches('a[href^="/chat?"]') && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    go(target.href);
  } else if (target?.dataset.action) {
    press(target);
  } else if (target?.dataset.text) {
    Object.assign(find("#say textarea"), { value: target.dataset.text }).focus();
  }
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.target);
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("textarea")) return;
  event.preventDefault();
  send(event.target.form);
});
addEventListener("popstate", arrive);

for (let step = arrive; ; step = refresh) {
  await step().then(
    () => complain(""),
    () => complain("The demo has stopped. Start it again with: loopbot demo --web"),
  );
  await new Promise((resume) => setTimeout(resume, REFRESH_MS));
}
