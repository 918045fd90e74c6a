format: jb-book
root: book/welcome
parts:
  - caption: Foundations
    chapters:
      - file: notebooks/logit
      - file: notebooks/nested_and_mixed
      - file: book/checks/foundations
  - caption: Validation
    chapters:
      - file: notebooks/leakage_audit
      - file: notebooks/study1_multiweek
      - file: notebooks/study2_netherlands
      - file: notebooks/study3_london
      - file: notebooks/fair_contest
      - file: notebooks/limits_of_prediction
      - file: book/checklist
      - file: book/checks/validation
  - caption: Neural networks and trees
    chapters:
      - file: notebooks/integrated_gradients
      - file: notebooks/monte_carlo_hybrid
      - file: notebooks/trees_to_utilities
      - file: book/checks/networks
  - caption: Routes
    chapters:
      - file: notebooks/route_choice
      - file: notebooks/gps_to_routes
      - file: book/checks/routes
  - caption: Closing
    chapters:
      - file: notebooks/scoreboard
      - file: book/glossary
      - file: book/teachers
  - caption: Data
    chapters:
      - file: book/data/lpmc
      - file: book/data/nts
      - file: book/data/psrc
      - file: book/data/mobidrive
      - file: book/data/simulated_diary
      - file: book/data/swissmetro
      - file: book/data/mode_canada
      - file: book/data/dutch_rail
      - file: book/data/tokyo
      - file: book/data/geolife
  - caption: Manual
    chapters:
      - file: book/own-data
      - file: book/reference/installing
      - file: book/reference/commands
      - file: book/reference/parameters
      - file: book/reference/card
      - file: book/reference/library
      - file: book/reference/logit
      - file: book/reference/nested-and-mixed
      - file: book/reference/prediction
      - file: book/reference/neural
      - file: book/reference/hybrid
      - file: book/reference/assisted
      - file: book/reference/routes
      - file: book/reference/gps
      - file: book/reference/api
      - file: book/reference/long-runs
      - file: book/reference/speed
      - file: book/reference/publishing
      - file: book/reference/contributing
