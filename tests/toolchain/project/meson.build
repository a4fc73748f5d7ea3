project('scale', 'cpp', 'cuda')

scale = executable('scale', 'main.cc', 'gpu/scale.cu', dependencies: dependency('zlib'))
test('starts', scale)
