"""How a recipe is listed, once for each of its decorators, and what several of them need."""

from ..slack import Accuracy

RECIPES = []
ANY, NUMBERS = "fiub", "fi"


def _listed_as(accuracy):
    def add(recipe):
        RECIPES.append((recipe, accuracy))
        return recipe

    return add


exact = _listed_as(Accuracy.EXACT)
rounded = _listed_as(Accuracy.ROUNDED)
flushed = _listed_as(Accuracy.FLUSHED)
approximate = _listed_as(Accuracy.APPROXIMATE)


def one(g, names):
    return g.choice(names.split())


def some_axes(g, x):
    return [axis - x.rank * g.flip() for axis in g.sample(range(x.rank), g.randint(1, x.rank))]
