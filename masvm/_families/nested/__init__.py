"""The paper's family: unpenalised fits on growing sets of terms, refitted without each row."""
