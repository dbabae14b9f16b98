"""The test LMS's pages: a frame for the tool, and platform storage where the vendor has it."""

import html
import json

from tests.support.lms.server import Response

_RESPOND_SCRIPT = """
const respond = (event, fields) => event.source.postMessage(
  {subject: `${event.data.subject}.response`, message_id: event.data.message_id, ...fields},
  event.origin);
"""


def render_frame_page(vendor, source_url):
    frame = vendor.storage_frame
    capabilities = [{"subject": f"lti.{name}", "frame": frame} for name in ("put_data", "get_data")]
    storage = f'<iframe name="{frame}" src="/storage" hidden></iframe>' if frame else ""
    return Response(f"""<!doctype html><title>LMS</title><link rel="icon" href="data:,">
      <script>{_RESPOND_SCRIPT}
        addEventListener("message", (event) => {{
          if (event.data.subject === "org.imsglobal.lti.close") document.title = "Closed";
          if (event.data.subject === "lti.capabilities" && {json.dumps(bool(frame))})
            respond(event, {{supported_messages: {json.dumps(capabilities)}}});
        }});
      </script>{storage}
      <iframe name="tool" src="{html.escape(source_url)}" width="100%" height="900"></iframe>""")


def render_storage_page():
    return Response(f"""<script>{_RESPOND_SCRIPT}
      const storedValues = new Map();
      addEventListener("message", (event) => {{
        const {{subject, key, value}} = event.data, storageKey = `${{event.origin}} ${{key}}`;
        if (subject === "lti.put_data") storedValues.set(storageKey, value);
        respond(event, {{key, value: storedValues.get(storageKey)}});
      }});
    </script>""")
