"""From the columns of users' files to the matrix that the learners take."""
