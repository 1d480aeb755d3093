-- Most snapshots fit in a page. Kept there, they are read and replaced without a second table.
ALTER TABLE snapshots ALTER state SET STORAGE MAIN;
