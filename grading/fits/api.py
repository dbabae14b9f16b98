from typing import Any

from django.db import transaction
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from grading.assignments.api import TeacherAssignmentAPIView
from grading.core.api import validate_request_body
from grading.fits import services
from grading.fits.presenters import FitStatusPresenter
from grading.fits.status import FitStage, FitStatus
from grading.reviews import blind_marking
from grading.reviews.api import ASSIGNMENT_PATH


@extend_schema_serializer(component_name="Tally")
class AgreementCountsSerializer(serializers.Serializer[Any]):
    scores = serializers.IntegerField(help_text="The number of scores compared.")
    same = serializers.IntegerField()
    close = serializers.IntegerField(help_text="Within a step, or a tenth of a long scale.")


class FitAgreementSerializer(serializers.Serializer[Any]):
    essays = serializers.IntegerField()
    kinds = serializers.DictField(
        child=serializers.IntegerField(), help_text="Essay counts by kind of review."
    )
    from_here = serializers.IntegerField(help_text="The number of essays from this assignment.")
    qwk = serializers.FloatField(help_text="The mean QWK of the traits with suggested scores.")
    tally = AgreementCountsSerializer()
    by_kind = serializers.DictField(child=AgreementCountsSerializer())


class FitTraitSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    essays = serializers.IntegerField()
    proposed = serializers.BooleanField()
    reason = serializers.CharField(help_text="The reason that no score is suggested, if any.")
    qwk = serializers.FloatField(allow_null=True)
    error = serializers.FloatField(allow_null=True, help_text="The mean absolute error, in points.")
    average_error = serializers.FloatField(
        allow_null=True, help_text="The mean absolute error of always giving the average score."
    )
    model_error = serializers.FloatField(
        allow_null=True, help_text="The mean absolute error of the rubric's model."
    )


@extend_schema_serializer(component_name="FitChoice")
class FitSettingsSerializer(serializers.Serializer[Any]):
    learn = serializers.BooleanField(
        required=False, help_text="Whether to fit suggested scores to your marking."
    )
    blind_percent = serializers.IntegerField(required=False, min_value=0, max_value=100)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # Ignoring a misspelt `blind_percent` would show the scores that it meant to hide.
        if unknown_fields := self.initial_data.keys() - self.fields.keys():
            raise serializers.ValidationError(
                dict.fromkeys(unknown_fields, "There is no such field.")
            )
        return {name: value for name, value in attrs.items() if name in self.initial_data}


class FitSerializer(serializers.Serializer[Any]):
    stage = serializers.ChoiceField(FitStage.choices)
    headline = serializers.CharField()
    explanation = serializers.ListField(child=serializers.CharField())
    busy = serializers.BooleanField(source="is_busy", help_text="Whether the fit is being updated.")
    learn = serializers.BooleanField(source="configuration.is_on")
    teacher = serializers.IntegerField(
        source="teacher.pk", help_text="The id of the teacher whose marking is used."
    )
    marked = serializers.IntegerField(
        source="label_count",
        help_text="The number of essays that the teacher has marked on this rubric, in any course.",
    )
    needed = serializers.IntegerField(
        source="required_label_count",
        help_text="The number of marked essays required before scores are suggested.",
    )
    mark_first = serializers.ListField(source="priority_ids", child=serializers.IntegerField())
    version = serializers.CharField(
        allow_null=True, help_text="The `model_version` of the suggested scores."
    )
    terms = serializers.CharField(source="license_terms")
    agreement = FitAgreementSerializer(allow_null=True)
    traits = serializers.SerializerMethodField()
    blind_percent = serializers.SerializerMethodField()

    @extend_schema_field(FitTraitSerializer(many=True))
    def get_traits(self, fit_status: FitStatus) -> Any:
        trait_data = [
            dict(trait, proposed=not reason, reason=reason) for trait, reason in fit_status.traits
        ]
        return FitTraitSerializer(trait_data, many=True).data

    def get_blind_percent(self, fit_status: FitStatus) -> int:
        return blind_marking.get_sample_percent(fit_status.assignment)


class FitView(TeacherAssignmentAPIView):
    @extend_schema(responses=FitSerializer)
    def get(self, request: Request, assignment_id: int) -> Response:
        """Return the status of the assignment's fit and its agreement metrics. Teachers only."""
        return Response(FitSerializer(FitStatusPresenter(self.assignment, self.teacher)).data)

    @extend_schema(request=FitSettingsSerializer, responses=FitSerializer)
    def patch(self, request: Request, assignment_id: int) -> Response:
        """Enable or disable fitting, or set the blind sample's percentage. Teachers only."""
        validated_data = validate_request_body(FitSettingsSerializer, request)
        with transaction.atomic():
            if "learn" in validated_data:
                services.set_fitting_enabled(
                    self.assignment, self.teacher, is_enabled=validated_data["learn"]
                )
            if "blind_percent" in validated_data:
                blind_marking.set_sample_percent(self.assignment, validated_data["blind_percent"])
        return self.get(request, assignment_id)


urlpatterns = [path(f"{ASSIGNMENT_PATH}model/", FitView.as_view(), name="fit")]
