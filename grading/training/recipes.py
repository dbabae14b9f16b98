"""Maps `Run.Recipe` choices to recipes, which determine the encoders that workers may load."""

from django.conf import settings

from grading.training.models import Run
from scorer.recipes import Recipe, list_recipe_names, load_recipe

RECIPE_NAMES_BY_CHOICE = {
    Run.Recipe.ADAPTERS.value: "adapters",
    Run.Recipe.PAPER.value: "paper",
    Run.Recipe.LSTM.value: "lstm-bundled",
}
RECIPE_HINTS = {
    Run.Recipe.FIT: "Learns your teachers' standard in seconds. Start here.",
    Run.Recipe.ADAPTERS: "For a thousand essays or more. MTAA with adapters; a CPU will do.",
    Run.Recipe.PAPER: "Reproduces the MTAA paper. The training worker needs a GPU.",
    Run.Recipe.LSTM: "The IELTS LSTM, for comparisons in research. Not for grading.",
}
MIN_ESSAYS_TO_FIT = 20
MIN_ESSAYS_TO_TRAIN = 50


def load_recipe_for_choice(recipe_choice: str) -> Recipe:
    """Load the installation's override file for `recipe_choice`, or else the built-in recipe."""
    override_path = settings.RECIPES / f"{recipe_choice}.json"
    return load_recipe(
        override_path if override_path.exists() else RECIPE_NAMES_BY_CHOICE[recipe_choice]
    )


def needs_gpu(recipe_choice: str) -> bool:
    """Return whether `recipe_choice` is the paper's recipe with its original encoder."""
    return (
        recipe_choice == Run.Recipe.PAPER
        and load_recipe_for_choice(recipe_choice).encoder == load_recipe("paper").encoder
    )


def get_min_training_size(recipe_choice: str) -> int:
    """Return the minimum essay count for `recipe_choice`, excluding held-out essays."""
    return MIN_ESSAYS_TO_FIT if recipe_choice == Run.Recipe.FIT else MIN_ESSAYS_TO_TRAIN


def get_trusted_encoders() -> set[tuple[str, str]]:
    """Return each recipe's encoder name and revision.

    Only the server's operator can add recipes.
    """
    recipes = [
        *map(load_recipe, list_recipe_names()),
        *map(load_recipe_for_choice, RECIPE_NAMES_BY_CHOICE),
    ]
    return {(recipe.encoder.name, recipe.encoder.revision) for recipe in recipes if recipe.encoder}
