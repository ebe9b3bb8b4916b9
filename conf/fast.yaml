# Does less work for about the same score. The folder of this name has the values for each method that has any.
{}
