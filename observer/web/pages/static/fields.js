// The fields that mirror the address: the filters and the search.

const form = () => document.querySelector("form:not([method=post])");

// Called before the answer is awaited, so that whatever is typed meanwhile stays.
export function fillFromAddress() {
  const given = new URL(location.href).searchParams;
  for (const field of form()?.querySelectorAll("[name]") ?? []) {
    field.value = given.get(field.name) ?? "";
  }
}

// The page can be used before its script arrives, when nothing listens yet.
export function replayEarlyInput() {
  const asServed = form()?.cloneNode(true);
  if (!asServed) return;
  asServed.reset();
  const edited = [...form().elements].find(({ value }, at) => value !== asServed[at].value);
  for (const type of ["input", "change"]) edited?.dispatchEvent(new Event(type, { bubbles: true }));
}
