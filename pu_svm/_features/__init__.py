"""From the columns of users' files to the matrix that an SVM takes."""
