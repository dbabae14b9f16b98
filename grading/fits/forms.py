from django import forms

PERCENT_LABELS = {0: "None", 10: "One in ten", 20: "One in five", 50: "Half", 100: "All"}


class BlindSampleForm(forms.Form):
    def __init__(self, data: dict[str, str] | None, *, percent: int) -> None:
        super().__init__(data, initial={"blind_percent": percent})
        # The API may have set a `percent` that is not in `PERCENT_LABELS`.
        labels_by_percent = {percent: f"{percent}%"} | PERCENT_LABELS
        self.fields["blind_percent"] = forms.TypedChoiceField(
            label="Essays to mark with scores hidden",
            coerce=int,
            choices=sorted(labels_by_percent.items()),
        )
