"""Custom form fields and widgets."""

from datetime import datetime, time
from typing import Any

from django import forms

END_OF_DAY = time(23, 59)


class DeadlineWidget(forms.SplitDateTimeWidget):
    template_name = "forms/deadline.html"

    def __init__(self) -> None:
        super().__init__(
            date_format="%Y-%m-%d",
            time_format="%H:%M",
            date_attrs={"type": "date", "aria-label": "Date"},
            time_attrs={"type": "time", "aria-label": "Time"},
        )

    def decompress(self, value: datetime | None) -> Any:
        return super().decompress(value) if value else [None, END_OF_DAY]

    def id_for_label(self, id_: str) -> str:
        return f"{id_}_0"


class DeadlineField(forms.SplitDateTimeField):
    """An optional datetime in the active time zone. The time defaults to `END_OF_DAY`."""

    widget = DeadlineWidget

    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "required": False})

    def compress(self, data_list: Any) -> datetime | None:
        if not (data_list and data_list[0]):
            return None
        try:
            return super().compress((data_list[0], data_list[1] or END_OF_DAY))
        except forms.ValidationError as error:
            message = "The clocks change then, so that time is skipped or repeated. Choose another."
            raise forms.ValidationError(message, code="clock_change") from error


class NumberField(forms.FloatField):
    """A `FloatField` that renders 100.0 as 100."""

    def prepare_value(self, value: Any) -> Any:
        return f"{value:.10g}" if isinstance(value, float) else value
