"""The racing line: a planner for the quickest line that a drone can fly, and its tracker."""
