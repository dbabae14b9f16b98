// Selects the browser's time zone if neither the settings nor an earlier assignment specify one.

const zoneSelect = document.querySelector("[data-guess-zone] [name=time_zone]");
const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zoneSelect && [...zoneSelect.options].some((option) => option.value === browserZone)) zoneSelect.value = browserZone;
