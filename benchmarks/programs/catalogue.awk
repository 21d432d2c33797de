# Prints a long HTML page for w3m to lay out: prose, links, lists, forms and nested tables.

function random(limit) {
    seed = seed * 16807 % 2147483647
    return seed % limit
}

function phrase(count,    text) {
    for (text = word[random(WORDS)]; --count > 0;)
        text = text " " word[random(WORDS)]
    return text
}

function link() {
    return "<a href=\"#s" random(sections) "\">" phrase(2) "</a>"
}

function table(rows, columns, depth,    row, column) {
    print "<table border=1>"
    for (row = 0; row < rows; row++) {
        print "<tr>"
        for (column = 0; column < columns; column++) {
            if (row == 0)
                print "<th>" phrase(1)
            else if (depth > 0 && random(12) == 0) {
                print "<td>"
                table(3, 2, depth - 1)
            } else
                print "<td>" (random(4) ? phrase(1 + random(6)) : link())
        }
    }
    print "</table>"
}

BEGIN {
    seed = 1
    WORDS = 500
    sections = 30
    split("ba ce di fo gu ha je ki lo mu na pe ri so tu ve", syllable, " ")
    for (i = 0; i < WORDS; i++)
        for (j = 1 + random(4); j > 0; j--)
            word[i] = word[i] syllable[1 + random(16)]

    print "<html><head><title>Catalogue</title></head><body>"
    for (section = 0; section < sections; section++) {
        print "<h2 id=s" section ">" section ". " phrase(3) "</h2>"
        for (i = 1 + random(3); i > 0; i--)
            print "<p>" phrase(20) " <b>" phrase(2) "</b> &amp; " link() " " phrase(25) "."
        print "<ol>"
        for (i = 2 + random(4); i > 0; i--)
            print "<li><i>" phrase(2) "</i> &mdash; " phrase(8)
        print "</ol>"
        table(4 + random(6), 3 + random(3), 1)
        if (random(5) == 0)
            print "<form><input name=q value=\"" phrase(1) "\"><input type=submit></form>"
    }
    print "</body></html>"
}
