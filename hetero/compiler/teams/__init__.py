"""Lets a *team* run each index: the lanes of a vector, or some of a group's threads.

The front end writes each map and fold as one index would run it alone, in a block that tells its
role. Here those blocks are written again, so that the team's members share their turns. A fold
keeps its fixed order, so the team never shows in a result.
"""

from hetero.compiler import ir
from hetero.compiler.target import Target
from hetero.compiler.teams.strips import Strips
from hetero.compiler.teams.survey import Survey
from hetero.compiler.teams.threads import ThreadTeams
from hetero.compiler.teams.vectors import VectorTeams


def in_teams(function: ir.Function, teams: int, target: Target) -> ir.Function:
    """For a function that has `Rows`. With `work_items`, its groups grow by `target.team`."""
    survey = Survey(function)
    if target.work_items:
        return ThreadTeams(survey, teams, target.team, in_scratch=target.team_in_scratch).run()
    if survey.is_strided:
        return Strips(survey).run()
    return VectorTeams(survey, in_scratch=target.team_in_scratch).run()
