"""Submits the table options form of a rendered page, as a browser does."""


def apply_options(response, submit_data=None, **changes):
    """Post the options form in `response` with `changes`.

    `submit_data` replaces the apply button's data.
    """
    context = response.context
    (form,) = context["tables"] if "tables" in context else [context["options"]]
    values = {field.name: field.value() for field in form} | changes
    data = {form.add_prefix(name): value for name, value in values.items() if value is not None}
    data |= {form.prefix: "", **(submit_data or {"apply": form.prefix})}
    url = context.get("columns_url") or response.wsgi_request.get_full_path()
    return response.client.post(url, data, follow=True)
