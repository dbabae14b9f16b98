// Returns control to the platform: posts the Deep Linking response, or closes the registration.

document.querySelector("form[data-send]")?.submit();

document.querySelector("[data-close]")?.addEventListener("click", () => {
  (opener ?? parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
});
