//! Sluicegate's lattice of integrity and confidentiality labels.
