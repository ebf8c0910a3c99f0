"""Where the recipes, models and example configs that come with station are kept."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout keeps them beside it.
ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent
RECIPES = ROOT / "config" / "recipes"
MODELS = ROOT / "models"
NETWORKS = MODELS / "networks"


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))
