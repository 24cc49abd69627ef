<annotation>
  <filename>sofa.png</filename>
  <size><width>64</width><height>32</height></size>
  <object>
    <name>cat</name>
    <bndbox><xmin>9</xmin><ymin>5</ymin><xmax>66</xmax><ymax>20</ymax></bndbox>
  </object>
</annotation>
