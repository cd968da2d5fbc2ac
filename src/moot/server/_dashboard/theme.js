// Light or dark: the system's choice, unless the user has switched.

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("moot.theme") ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if ((localStorage.getItem("moot.theme") ?? system) !== system) localStorage.removeItem("moot.theme");
  else localStorage.setItem("moot.theme", system === "dark" ? "light" : "dark");
  applyTheme();
}
