// LTI platform storage: with cookies blocked, the platform's window stores the login secret.

const storageElement = document.getElementById("storage");
const { key, target, authOrigin, origins, secret, authenticationUrl } = storageElement.dataset;
const trustedOrigins = origins.split(" ");
const RESPONSE_TIMEOUT_MS = 3000;

// Resolves to the response event, or to null. Retries, since a loading frame drops messages.
function sendRequest(frame, origin, message) {
  return new Promise((resolve) => {
    const messageId = crypto.getRandomValues(new Uint32Array(2)).join("-");
    const postRequest = () => frame.postMessage({ ...message, message_id: messageId }, origin);
    const retryTimer = setInterval(postRequest, 500);
    const resolveResponse = (response) => {
      clearInterval(retryTimer);
      resolve(response);
    };
    addEventListener("message", (event) => {
      const { subject, message_id, error } = event.data ?? {};
      const isResponse = subject === `${message.subject}.response` && message_id === messageId;
      if (isResponse && trustedOrigins.includes(event.origin)) resolveResponse(error ? null : event);
    });
    setTimeout(resolveResponse, RESPONSE_TIMEOUT_MS, null);
    postRequest();
  });
}

// Resolves to the first non-null response to `requests`, or to null.
function getFirstResponse(requests) {
  return Promise.any(requests.map(async (request) => (await request) ?? Promise.reject())).catch(() => null);
}

function getFrame(name) {
  try {
    return name && name !== "_parent" ? parent.frames[name] : null;
  } catch {
    return null;
  }
}

async function callStorage(action, fields) {
  const getSubjects = (name) => [`lti.${name}`, `org.imsglobal.lti.${name}`];
  // Blackboard names its storage frame only here. The request has no secret, so any origin is safe.
  const capabilities = await getFirstResponse(
    getSubjects("capabilities").map((subject) => sendRequest(parent, "*", { subject })),
  );
  const capability = capabilities?.data.supported_messages?.find((entry) => getSubjects(action).includes(entry.subject));
  const message = { subject: capability?.subject ?? `lti.${action}`, key, ...fields };
  const frame = getFrame(capability?.frame ?? target);
  if (!capabilities && !frame) return null;
  const response = frame && (await sendRequest(frame, authOrigin, message));
  // Canvas also answers from the page itself, which is on the school's own origin.
  return response ?? sendRequest(parent, capabilities?.origin ?? authOrigin, message);
}

if (authenticationUrl) {
  callStorage("put_data", { value: secret }).then((response) => {
    if (response) return location.replace(authenticationUrl);
    storageElement.hidden = true;
    document.getElementById("new-tab").hidden = false;
  });
} else {
  callStorage("get_data").then((response) => {
    storageElement.elements.secret.value = response?.data.value ?? "";
    storageElement.submit();
  });
}
