"""What-if: a machine's files as they would be after installing some packages or libraries."""
