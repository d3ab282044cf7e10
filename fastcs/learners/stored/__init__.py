"""What learners build their stored form from. `fastcs.persistence` turns it into bytes."""
