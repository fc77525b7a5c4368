module pqlab

go 1.26
